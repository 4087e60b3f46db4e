import pytest
import xlsxwriter

import effortframe as ef


@pytest.fixture
def read_text(tmp_path):
    """Read `content` as if from a file of that name."""

    def read(content, name="projects.csv", **options):
        file = tmp_path / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return ef.read(file, **options)

    return read


@pytest.fixture
def read_column(read_text):
    """Read `cells` as the second column of a file."""

    def read(cells, name="value", between=";", **options):
        lines = [f"P{number}{between}{cell}" for number, cell in enumerate(cells)]
        return read_text("\n".join([f"project{between}{name}", *lines]), **options)[name]

    return read


@pytest.fixture
def workbook(tmp_path):
    """Save each keyword's rows as a sheet of that name, and give the file's path."""

    def save(hidden=(), **sheets):
        file = tmp_path / "projects.xlsx"
        with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
                if name in hidden:
                    sheet.hide()
        return file

    return save
