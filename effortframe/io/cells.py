"""From text to typed columns, by the same rules for every format."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import polars as pl

from effortframe.data.serials import dates_if_serials
from effortframe.errors import DataError, Message, warn
from effortframe.io.conventions import settled
from effortframe.io.dates import (
    DATE_NAME,
    MONTH_ONLY,
    SHORT_YEAR,
    YEAR,
    could_begin_with_year,
    date_if_possible,
    looks_like_date,
    parse_dates,
    parse_months,
)
from effortframe.io.gaps import without_codes, without_markers
from effortframe.io.labels import FREE_NAME, SET_NAME, as_labels, is_named_as_id, is_phase
from effortframe.io.numbers import AMBIGUOUS, LIST_NAME, NUMBER, lists_among, parse_numbers, whole_if_possible
from effortframe.io.table import Table, located, option

SAMPLE = 50
STRAY_SHARE = 0.1
"""Up to this share of a column, cells of another kind are mistakes. Past it the column may be mixed by design."""

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
COARSE = f"(?i)^(?:[<>≤≥]=? ?[0-9.,]+|{MONTH}[-/ ]{YEAR}|{YEAR}-{MONTH})$"
"""A value known only roughly, as ISBSG writes it: `<2`, or `Aug-10`."""

WHICH_DECIMAL = Message(
    "where the mark could be for decimals or for thousands. Name the decimal mark: ",
    *(option("decimal", "."), " or ", option("decimal", ","), "."),
)
EITHER_ORDER = Message(option("day_first", True), " or ", option("day_first", False), ".")
WHICH_ORDER = Message("where either the day or the month could come first. Say which: ", EITHER_ORDER)


def typed(
    table: Table,
    *,
    null_values: Sequence[str],
    text: Collection[str],
    decimal: str | None,
    day_first: bool | None,
    year_first: bool,
    locale: str | None,
) -> pl.DataFrame:
    """The table's columns as Int64, Float64, Date, Datetime, Boolean or String."""
    table = replace(table, cells=without_markers(_unwrapped(table), null_values))
    first = table.cells.columns[0]
    values: dict[str, pl.Series] = {}
    numbers: dict[str, dict[str, pl.Series]] = {}
    dates: dict[str, pl.Series] = {}
    for place, column in enumerate(table.cells):
        name = column.name
        if name in text or name in table.text or column.dtype != pl.String or not column.count():
            continue
        if (found := _clean(column, column[0] or column.drop_nulls()[0])) is not None:
            values[name] = found
        elif _is_common(looks_like_date, sample := _sample(column)):
            dates[name] = column
        elif _could_be_months(column, sample) and (found := parse_months(column, locale)) is not None:
            values[name] = found
        elif _is_common(NUMBER.match, sample) and not _is_code(column, table.cells.columns):
            numbers[name] = _number_readings(column, None if table.stored is None else table.stored.to_series(place))
    lists = lists_among(numbers, table, decimal)
    numbers = {name: readings for name, readings in numbers.items() if name not in lists}
    values |= settled(numbers, table, asked=decimal, usual=table.decimal, doubt=WHICH_DECIMAL)
    values |= {name: dates_if_serials(found) for name, found in values.items() if DATE_NAME.search(name)}
    if dates and day_first is None and not year_first:
        _refuse_doubtful_years(list(dates), table)
    values |= settled(parse_dates(dates, year_first, locale), table, asked=day_first, usual=None, doubt=WHICH_ORDER)
    values = _without_mixed(values, table)

    columns = {}
    for column in table.cells:
        name = column.name
        found = without_codes(column.cast(pl.String) if name in text else values.get(name, column), null_values)
        columns[name] = as_labels(found, name == first) if found.dtype == pl.String else _in_common_type(found)
    return pl.DataFrame(columns)


def _refuse_doubtful_years(names: list[str], table: Table) -> None:
    columns = [table.cells[name] for name in names]
    if could_begin_with_year(pl.concat(columns)):
        cells = next(column for column in columns if column.str.contains(SHORT_YEAR).any())
        raise DataError(
            f"Column {cells.name!r} has {located(cells, table.rows, cells.str.contains(SHORT_YEAR))}, where the year "
            "could come first or last. Say ",
            option("year_first", True),
            ", or if it comes last, ",
            EITHER_ORDER,
            column=cells.name,
        )


def _could_be_months(column: pl.Series, sample: list[str]) -> bool:
    """Projects and sprints are numbered 2024-01 too, and a key can be MAR-12."""
    return all(map(MONTH_ONLY.match, sample)) and not (is_named_as_id(column) or LIST_NAME.search(column.name))


def _unwrapped(table: Table) -> Table:
    """SciPy loads ARFF categories as bytes, which pandas then saves as b'Java'."""
    wrapped = [
        column.str.replace("^b'(.*)'$", "$1")
        for column in table.cells
        if column.dtype == pl.String and (column[0] or "").startswith("b'") and column.str.starts_with("b'").all()
    ]
    return replace(table, cells=table.cells.with_columns(wrapped)) if wrapped else table


def _sample(column: pl.Series) -> list[str]:
    present = column.drop_nulls() if column.has_nulls() else column
    return present.gather_every(len(present) // SAMPLE + 1).to_list()


def _is_common(fits: Callable[[str], object], sample: list[str]) -> bool:
    """Whether a column is worth parsing. The bar is low, because the whole column has the last word."""
    return sum(bool(fits(cell)) for cell in sample) * 5 >= len(sample)


def _clean(column: pl.Series, example: str) -> pl.Series | None:
    """The column's values, if they are all plain integers, ISO dates or Booleans."""
    if example.lower() in ("true", "false"):
        found = column.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    elif example[4:5] == "-" and (column.str.len_bytes() == len("2024-01-31")).all():
        found = column.str.to_date("%Y-%m-%d", strict=False, cache=False)
    elif example.removeprefix("-").isdigit() and not column.str.contains("^0[0-9]").any():
        found = column.cast(pl.Int64, strict=False)
    else:
        return None
    return found if found.null_count() == column.null_count() else None


def _is_code(column: pl.Series, names: list[str]) -> bool:
    """Whether cells that look like numbers would lose something as numbers: 007, or 1.10 beside 1.1."""
    if column.str.contains("^(?:0[0-9]+|[0-9]{16,})$").any():
        return True
    if SET_NAME.search(column.name) and column.str.contains(r"\.0*[1-9]").any():
        return True
    named = is_named_as_id(column) and not is_phase(column.name, names)
    if not (is_named_as_id(column) or column.name == names[0]):
        return False
    if named and column.str.contains(r"\.[0-9]*[1-9]0+$|^[0-9]+[eE][0-9]+$").any():
        return True
    if named and column.str.contains(r"\.0+$").any() and column.str.contains(r"\.0*[1-9]").any():
        return True  # 2.0 beside 2.1
    present = column.drop_nulls()
    numbers = present.cast(pl.Float64, strict=False)
    others = present.filter(~present.str.contains(NUMBER.pattern))
    if not named and not present.is_unique().all():
        return False
    if len(others):
        with_unit = others.str.contains("(?i)[0-9](?:h|hrs?|k|fp)$")
        return named or (others.str.contains(r"^[\w-]*[0-9][\w.-]*$") & ~with_unit).all()
    return not numbers.has_nulls() and numbers.n_unique() < present.n_unique() == len(present)


def _number_readings(column: pl.Series, stored: pl.Series | None) -> dict[str, pl.Series]:
    if stored is not None:
        stored = stored.set(column.is_null(), None)
        readings = _number_readings(column.set(stored.is_not_null(), None), None)
        return {mark: reading.fill_null(stored) for mark, reading in readings.items()}
    plain = column.cast(pl.Float64, strict=False)
    if plain.null_count() > column.null_count() or not plain.is_finite().all():
        return parse_numbers(column)
    # The common case, spared the full parse: only a cell like 1.200 has a second reading.
    cell = pl.first()
    with_comma = (
        pl.when(~cell.str.contains(".", literal=True))
        .then(plain)
        .when(cell.str.contains(AMBIGUOUS))
        .then((pl.lit(plain) * 1000).round())
    )
    return {".": plain, ",": column.to_frame().select(with_comma).to_series()}


def _without_mixed(values: dict[str, pl.Series], table: Table) -> dict[str, pl.Series]:
    """The columns in which every cell was understood. The rest stay text, unless a few stray cells spoil them."""
    understood, spoilt, strays = {}, {}, list[str]()
    for name, found in values.items():
        cells = table.cells[name]
        if found.null_count() == cells.null_count():
            understood[name] = found
            continue
        # A tracker writes 0 without a unit among its 2h and 30m.
        if FREE_NAME.search(name) or (
            found.dtype.is_numeric() and (found == 0).all() and cells.str.contains("[0-9] ?[wdhm]|:").any()
        ):
            continue
        is_odd = cells.is_not_null() & found.is_null()
        odd = cells.filter(is_odd)
        rare = len(odd) <= STRAY_SHARE * cells.count()
        coarse = odd.str.contains(COARSE).all()
        minority = len(odd) < found.count() or (len(odd) == found.count() and odd.str.contains("[0-9]").all())
        kind = "dates" if found.dtype.is_temporal() else "numbers"
        problem = f"Column {name!r} holds {kind}, but has {located(cells, table.rows, is_odd)}."
        if minority and not coarse and (rare or odd.n_unique() <= 2):
            spoilt[name] = problem
            strays.extend(odd.unique(maintain_order=True).head(3))
        elif (rare or not coarse) and (minority or found.drop_nulls().n_unique() > odd.n_unique()):
            warn(
                f"{problem} It is read as text. List gaps in ",
                option("null_values"),
                ", or confirm with ",
                option("text", [name]),
                ".",
                column=name,
            )
    if spoilt:
        raise DataError(
            f"{' '.join(list(spoilt.values())[:10])} Mend the cells, read them as gaps with ",
            option("null_values", list(dict.fromkeys(strays))[:10]),
            ", or keep them as text with ",
            option("text", list(spoilt)),
            ".",
            column=next(iter(spoilt)),
        )
    return understood


def _in_common_type(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float() or dtype.is_decimal():
        return whole_if_possible(column.cast(pl.Float64).fill_nan(None))
    if dtype.is_integer() and (whole := column.cast(pl.Int64, strict=False)).null_count() == column.null_count():
        return whole
    return date_if_possible(column) if isinstance(dtype, pl.Datetime) and dtype.time_zone is None else column
