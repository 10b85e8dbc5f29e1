import csv
import unicodedata

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from flickerlab.errors import UserError
from flickerlab.tables.reading import read_table
from flickerlab.tables.writing import write_table

texts = st.text("=+-@'\",;|\t\n 07aøÅ東", max_size=8).map(lambda text: unicodedata.normalize("NFC", text).strip())


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@given(rows=st.lists(st.tuples(texts, st.floats(-1e300, 1e300) | st.none()), max_size=5))
@example(rows=[("007", 1.234), ("Gjøvik", None), ('="007"', 0.5), ("'=1", -1.0), ("#N/A", 1e-9)])
def test_text_and_numbers_come_back(tmp_path, suffix, rows):
    write_table(tmp_path / f"t{suffix}", ["n", "text", "x"], [(at, *row) for at, row in enumerate(rows)])
    read = read_table(tmp_path / f"t{suffix}", required=["text", "x"]).rows
    assert [row["text"] for row in read] == [text for text, _ in rows]
    assert [row.number("x") for row in read] == [x and pytest.approx(x, rel=1e-14) for _, x in rows]


def test_no_text_becomes_a_formula(tmp_path):
    row = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "007"]
    write_table(tmp_path / "t.csv", row, [])
    write_table(tmp_path / "t.xlsx", row, [])
    assert next(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [f"'{c}" for c in row[:-1]] + ["007"]
    assert [(c.value, c.data_type) for c in openpyxl.load_workbook(tmp_path / "t.xlsx").active[1]] == [
        (text, "s") for text in row
    ]


def test_plain_values_and_the_byte_order_mark(tmp_path):
    write_table(tmp_path / "t.csv", "abcde", [[True, np.False_, np.float32(-0.5), float("nan"), None]])
    assert (tmp_path / "t.csv").read_bytes() == b"a,b,c,d,e\r\ntrue,false,-0.5,,\r\n"
    write_table(tmp_path / "t.csv", ["-5.5e-17", "-.5"], [])  # as an imported column keeps them
    assert (tmp_path / "t.csv").read_bytes() == b"-5.5e-17,-.5\r\n"
    write_table(tmp_path / "t.csv", ["ø"], [])
    assert (tmp_path / "t.csv").read_bytes() == "ø\r\n".encode("utf-8-sig")


def test_a_failed_write_leaves_the_old_table(tmp_path):
    write_table(tmp_path / "t.csv", ["old"], [])
    with pytest.raises(ZeroDivisionError):
        write_table(tmp_path / "t.csv", ["new"], ([1 / n] for n in (1, 0)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old\n"]
    with pytest.raises(UserError, match=r"End it with \.csv"):
        write_table(tmp_path / "t.doc", ["a"], [])
