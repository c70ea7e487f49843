import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm import InputError
from abm.io.tables import grid, read_table

HEADERS = ("case", "size")


def saved(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return read_table(path, HEADERS)


def column(*cells):
    return read_table(pd.DataFrame({"x": list(cells), "y": "filled"}, dtype=object))[0]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("case,size\n007,0.5\n7,1.25\n", [2, 3]),
        ("\ufeffCase;SIZE\r\n007;0,5\r\n7;1,25", [2, 3]),
        ("case\tsize\r007\t0,5\r7\t1,25\r", [2, 3]),
        ("sep=;\ncase;size\n007;0,5\n7;1,25\n", [3, 4]),
        ("Sizes, May\nBy case, in mm\n\ncase;size;\n\n007;0,5;\n;;\n7;1,25;\n", [6, 8]),
        ('case, size\n"007", "0,5"\n 7 , 125%\n', [2, 3]),
        ("case  size\n007   0.5\n7     1.25\n", [2, 3]),
        ("```csv\ncase,size\n007,0.5\n7,1.25\n```\n", [3, 4]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_files_as_people_save_them_read_alike(tmp_path, text, rows, encoding):
    table = saved(tmp_path, text.lstrip("\ufeff") if encoding == "utf-16" else text, encoding)
    assert list(table[table.find("case")].cells) == ["007", "7"]
    assert list(table[table.find("size")].numbers()) == [0.5, 1.25]
    assert list(table.rows) == rows


def test_a_workbook_gives_the_sheet_with_the_table_and_its_row_numbers(tmp_path):
    frame, path = pd.DataFrame({"case": ["007", 7.0], "size": [0.5, True]}), tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["this"], "this": ["file"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="May", index=False, startrow=2)
    table = read_table(path, HEADERS)
    assert (list(table[0].cells), list(table.rows)) == (["007", "7"], [4, 5])
    with pd.ExcelWriter(path, mode="a") as book:
        frame[:1].to_excel(book, sheet_name="June", index=False)
    with pytest.raises(InputError, match="sheets May, June"):
        read_table(path, HEADERS)
    assert len(read_table(path, HEADERS, sheet="June").rows) == 1


def test_a_frames_named_index_is_a_column():
    table = read_table(pd.DataFrame({"size": [1, 2]}, pd.Index(["a", "b"], name="case")))
    assert list(table[table.find("case")].cells) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("case,size\n", "no rows"),
        ("case,size\na,1\nb,0,5\n", "row 3.*no header"),
        ('case,size\na,1\n"b,2\n', "stray quote"),
        ("case,size\n" + "a,1\n" * 200 + "b,1,2,3\n", "line 202"),
    ],
)
def test_broken_files_are_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        saved(tmp_path, text)


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "missing.csv", "missing.xlsx"])
def test_unreadable_files_are_refused(tmp_path, name):
    (tmp_path / "a.xlsx").write_text("case,size\na,1\n")
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MOST_CELLS", 100)
    with pytest.raises(InputError, match="limit"):
        saved(tmp_path, "case,size\n" + "a,1\n" * 100)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["80%", "80,5 %", "n/a", "−2"], [0.8, 0.805, np.nan, -2]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1.234", "1e-3", "inf"], [1.234, 0.001, np.inf]),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_allclose(column(*cells).numbers(), numbers)


@pytest.mark.parametrize("cell", ["1,234", "about 3", "1,2,3"])
def test_unclear_numbers_are_refused(cell):
    with pytest.raises(InputError, match=f"row 2: x: .*'{cell}'"):
        column("5", cell).numbers()


@pytest.mark.parametrize("pair", [("YES", "no"), (True, False), (1.0, 0), ("+1", "-1"), "YN"])
def test_usual_codings(pair):
    assert list(column(*pair, None, "NA").yes_no()) == [1, -1, 0, 0]


@pytest.mark.parametrize(
    ("cells", "positive", "message"),
    [
        ((1, 2), None, "row 2.*--positive"),
        ((1, 0, -1), None, "row 2.*0 and -1 both occur"),
        (("cat", "dog", "Dog", "fox"), "Cat", "row 4.*third label"),
    ],
)
def test_unclear_codings_are_refused(cells, positive, message):
    with pytest.raises(InputError, match=message):
        column(*cells).yes_no(positive)


@given(st.text('case size,;\t\n\r"01.%-é', max_size=60))
def test_any_text_is_read_or_refused(tmp_path, text):
    try:
        table = saved(tmp_path, text)
        for place in range(len(table.names)):
            assert len(table[place].cells) == len(table.rows) > 0
            assert len(table[place].numbers()) == len(table.rows)
    except InputError as error:
        assert "table.csv" in str(error)
