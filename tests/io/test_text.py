import pytest

import effortframe as ef


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('key,summary,hours\nA-1,"one\r\n\r\n""two"", 3",4\nA-2,x,5', [("A-1", 'one\n\n"two", 3', 4), ("A-2", "x", 5)]),
        ('id, name, size\n1, "a, b", 3\n2, c, 4\n', [(1, "a, b", 3), (2, "c", 4)]),
        ('id,name,size\n1,5" disk,3\n2,3" disk,4\n', [(1, '5" disk', 3), (2, '3" disk', 4)]),
        ("id,name,size\n1,'a, b',3\n2,c,4\n", [(1, "a, b", 3), (2, "c", 4)]),
        ("id,name,size\n1,'90s,3\n2,users',4\n", [(1, "'90s", 3), (2, "users'", 4)]),
        ("id,sector,size\n1,Bank;Shop;,3\n2,Bank;Mine;,4\n", [(1, "Bank;Shop;", 3), (2, "Bank;Mine;", 4)]),
        ("Closed, 2024\n\nid;size, fp;team\n1;1,5;3\n2;2,5;4\n", [(1, 1.5, 3), (2, 2.5, 4)]),
        ("sep=;\nid;size\n1;3\n2;4\n", [(1, 3), (2, 4)]),
        ("sep=~\nid~size\n1~3\n2~4\n", [(1, 3), (2, 4)]),
        ('"SEP=^"\nid^name, first^size\n1^a,b^3\n', [(1, "a,b", 3)]),
        ('id,name,size\n1,"a, ""b"" and c, ",3\n2, "d, ""e""",4\n', [(1, 'a, "b" and c,', 3), (2, 'd, "e"', 4)]),
        ("id,size\n1,3,\n2,4,\n", [(1, 3), (2, 4)]),
        ("id,size,\n1,3,\n2,4\n,,\n", [(1, 3), (2, 4)]),
        ("size\n3\n4", [(3,), (4,)]),
    ],
)
def test_dialects(read_text, content, rows):
    assert read_text(content).rows() == rows


def test_unquoted_separator_is_refused(read_text):
    with pytest.raises(ef.DataError, match="3 fields, but there are more in row 3"):
        read_text("id,effort,team\n1,900,3\n2,1,200,\n3,700,4\n")


def test_short_row_is_announced(read_text):
    with pytest.warns(ef.DataWarning, match="fewer than 3 fields in row 3"):
        assert read_text("id,size,effort\n1,90,300\n2,12").row(1) == (2, 12, None)


def test_open_quote_never_swallows_rows(read_text):
    content = 'id,name,size\n1,"open,3\n2,b,4\n'
    with pytest.raises(ef.DataError, match=r'line 2.*quote=""'):
        read_text(content)
    assert read_text(content, quote="")["size"].to_list() == [3, 4]


def test_named_encoding_and_separator(read_text):
    content = "имя:size\nжди:3\n".encode("cp1251")
    assert read_text(content, encoding="cp1251", separator=":").to_dicts() == [{"имя": "жди", "size": 3}]
    with pytest.raises(ef.DataError, match='encoding="utf-8"'):
        read_text(content, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["5€", "x²", "“x”", "\x1b[0m café"])
def test_a_short_file_of_symbols_is_not_garbled(read_text, word, encoding):
    content = f"€,name,size\nA,{word},3\nB,£ or $,4\n".encode(encoding)
    assert read_text(content).row(0, named=True) == {"€": "A", "name": word, "size": 3}
