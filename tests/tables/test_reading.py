import datetime
import re
import zipfile

import openpyxl
import pytest

from flickerlab.errors import UserError
from flickerlab.tables import sources, workbooks
from flickerlab.tables.reading import read_table

CLEAN = "participant,site,time_s\n007,Gjøvik,1.5\n8,Oslo,\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = [("007", "Gjøvik", 1.5), ("8", "Oslo", None)]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return tmp_path / "t.csv"

    return save


def content(path):
    table = read_table(path, required=["participant", "time_s"], optional=["site"], aliases={"subject": "participant"})
    return [(row["participant"], row["site"], row.number("time_s")) for row in table.rows]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet["A4"].number_format = "000"
    book.save(path)
    return path


NAMES = "Hélène Muñoz O’Brien Müller Gjøvik Zoë João Çelik Weiß Sigríður Niccolò Anaïs Šimon Œuvre Iñaki £5 µs"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_unicode_and_windows_1252_read_right_and_only_the_latter_is_named(saved, caplog, encoding):
    for name in NAMES.split():
        table = read_table(saved(CLEAN.replace("Gjøvik", name), encoding))
        assert table.rows[0]["site"] == name
        assert (name in caplog.text and "Windows-1252" in caplog.text) == (encoding == "cp1252")


def test_plain_ascii_needs_no_note(saved, caplog):
    assert read_table(saved("pair,original,changed\r\nbarn,barn.png,barn_changed.png\r\n")).rows
    assert read_table(saved("participant,position\nz,1\n")).rows and not caplog.text


def test_one_accent_at_the_end_of_a_long_table(saved):
    table = read_table(saved("name,n\n" + "Smith,1\n" * 30_000 + "Hélène,2\n", "cp1252"))
    assert table.rows[-1]["name"] == "Hélène"


@pytest.mark.parametrize(
    ("site", "encoding"), [("Łódź", "windows-1250"), ("Київ", "cp1251"), ("Gjøvik", "mac-roman"), ("東京", "shift_jis")]
)
def test_a_named_encoding_overrides_the_detected_one(saved, caplog, site, encoding):
    table = read_table(saved(CLEAN.replace("Gjøvik", site), encoding), encoding=encoding)
    assert table.rows[0]["site"] == site and encoding in caplog.text


def test_a_named_encoding_that_is_wrong_is_refused(saved):
    assert read_table(saved(CLEAN, "utf-8-sig"), encoding="utf-8").columns[0] == "participant"
    with pytest.raises(UserError, match="not in the encoding utf-8"):
        read_table(saved(CLEAN, "cp1252"), encoding="utf-8")
    for name in ("western", "base64"):
        with pytest.raises(UserError, match="is not an encoding"):
            read_table(saved(CLEAN), encoding=name)


def test_western_letters_among_many_numbers(saved):
    table = read_table(saved("Gjøvik;Y (cd/m²)\n" + "12;12,5\n" * 50, "cp1252"))
    assert table.columns == ("Gjøvik", "Y (cd/m²)")


@pytest.mark.parametrize(
    "text",
    [
        SEMICOLONS,
        "sep=;\r\n" + SEMICOLONS,
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,\n"),
        CLEAN.replace("1.5", '"1,5"'),
        CLEAN.replace("Oslo,", "Oslo"),
        CLEAN.replace("Oslo,", "Oslo,NA"),
        CLEAN.replace("007", '="007"'),
        CLEAN.replace("1.5", "１．５"),
        CLEAN + "Total,,1.5\nMean,,1.5\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("participant,site,time_s", "Subject,SITE,Time (s)"),
        CLEAN.replace("8,", "participant,site,time_s\n8,"),
        "Results, spring, room 2, as of May\nparticipant;all\n\n" + SEMICOLONS,
    ],
)
def test_tables_as_people_save_them(saved, text):
    assert content(saved(text)) == EXPECTED


def test_a_workbook_is_read_as_it_looks(tmp_path):
    rows = [["Spring"], [], ["Participant", "Site", "time_s"], [7, "Gjøvik", 1.5], [], [8.0, "Oslo ", None]]
    path = workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=rows)
    assert content(path) == content(path.rename(tmp_path / "misnamed.csv")) == EXPECTED
    with pytest.raises(UserError, match="'one' and 'two'"):
        content(workbook(tmp_path / "t.xlsx", one=rows, two=rows))


@pytest.mark.parametrize("oddity", [None, "padded", "far"])
def test_every_kind_of_cell_reads_alike_in_plain_and_odd_workbooks(tmp_path, oddity):
    cells = {
        "text": " text ",
        "007": "007",
        "two\r\nlines": "two_x000D_\nlines",
        "12": 12,
        "0.1": 0.1,
        "true": True,
        "#DIV/0!": "#DIV/0!",
        "": None,
        "2026-03-14": datetime.date(2026, 3, 14),
        "2026-03-14T09:30:00": datetime.datetime(2026, 3, 14, 9, 30),
    }
    book = openpyxl.Workbook()
    for line, values in enumerate([["n", "value"], *enumerate(cells.values())], 3):
        for column, value in enumerate(values, 2):
            book.active.cell(line, column, value)
    hidden = book.create_sheet()
    hidden.append(["n", "value"])
    hidden.sheet_state = "hidden"
    if oddity == "padded":
        book.active["B4"].number_format = "00"
    if oddity == "far":
        book.active["XFD50000"] = " "
    book.save(tmp_path / "t.xlsx")
    rows = read_table(tmp_path / "t.xlsx", required=["n", "value"]).rows
    assert [(row.line, row["value"]) for row in rows] == list(enumerate(cells, 4))


def test_a_last_row_of_data_is_not_taken_for_a_total(saved):
    assert content(saved(CLEAN + "Sum,Oslo,2\n"))[-1] == ("Sum", "Oslo", 2)
    assert len(content(saved(CLEAN + "Sum,,2\nSum,,3\n"))) == 4


def test_users_columns_keep_their_names_and_absent_ones_are_empty(saved):
    table = read_table(saved("ID,My Note,,x,x\n1,a,b,c,d\n"), required=["id"], optional=["age"])
    assert table.columns == ("id", "My Note", "column 3", "x", "x (column 5)")
    assert (table.rows[0]["My Note"], table.rows[0]["age"], table.rows[0].integer("age")) == ("a", "", None)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["5 000,001", "5 000.001", "1,234,567"], [5000.001, 5000.001, 1234567]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1.234,5", "1\u00a0234,5", "1'234.5", "−2", "1,5E-03"], [1234.5, 1234.5, 1234.5, -2, 0.0015]),
    ],
)
def test_the_column_settles_what_a_mark_means(saved, cells, numbers):
    table = read_table(saved("x;y\n" + "".join(f"{cell};1\n" for cell in cells)), required=["x"])
    assert [row.number("x") for row in table.rows] == numbers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("participant,rt\n1,2\n", "no column called time_s.*participant, rt"),
        ("participant,time_s,Time S\n", "two columns for time_s"),
        ("participant;time_s\n\na;1,234\n", "row 3.*1.234 or 1234"),
        ("participant,time_s\na,1,5\n", "row 2.*more cells"),
        ("participant,time_s\na,inf\n", "row 2.*not a number"),
        ("participant,time_s\na,3 s\n", "row 2.*not a number"),
        ('participant,time_s\na,1\n"b,2\nc,3\n', "row 3.*never closed"),
        ("participant,time_s" + ",x" * 1000, "1000 columns"),
        ("PK\x03\x04 cut short", "not a readable .xlsx"),
    ],
)
def test_what_is_doubtful_is_refused_with_its_place(saved, text, message):
    with pytest.raises(UserError, match=f"t.csv.*{message}"):
        content(saved(text))


def test_whole_numbers(saved):
    whole, half = read_table(saved("n\n3.0\n3.5\n"), required=["n"]).rows
    assert whole.integer("n") == 3
    with pytest.raises(UserError, match=r"row 3.*whole number"):
        half.integer("n")


def test_limits(tmp_path, saved, monkeypatch):
    with pytest.raises(UserError, match="1,048,576 rows"):
        content(saved(CLEAN + "\n" * sources.MAX_ROWS + "9,Oslo,1\n"))
    with pytest.raises(UserError, match="1,000,000 characters"):
        content(saved(CLEAN + "," * sources.MAX_LINE_CHARACTERS + "\n"))
    with pytest.raises(UserError, match="limit of 1 rows"):
        read_table(saved(CLEAN), max_rows=1)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2 * 10**6)
    with pytest.raises(UserError, match="unpacks to more than 1 MB"):
        content(tmp_path / "t.xlsx")
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(sources.MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="200 MB"):
        content(tmp_path / "t.csv")


def test_a_person_called_sum_is_kept_and_a_skipped_summary_is_named(saved, caplog):
    def people(last):
        return [row["id"] for row in read_table(saved(f"id,age\nLi,30\nWu,41\n{last}\n"), required=["id"]).rows]

    assert people("Sum,25") == ["Li", "Wu", "Sum"] and not caplog.text
    assert people("Sum,71\nMean,35.5") == people("Average,36") == people("Total,") == ["Li", "Wu"]
    assert "row 5 is skipped" in caplog.text


def test_a_point_that_may_separate_thousands_is_refused(saved):
    with pytest.raises(UserError, match=r"row 3.*1\.234 or 1234"):
        content(saved("participant;time_s\na;987\nb;1.234\n"))
    assert content(saved("participant;time_s\na;9\nb;1.234\n"))[1] == ("b", "", 1.234)


def test_a_formula_that_was_never_calculated_is_not_a_missing_value(tmp_path):
    header = ["participant", "time_s", "mine"]
    assert content(workbook(tmp_path / "t.xlsx", data=[header, ["a", 2, "=1+1"]])) == [("a", "", 2)]
    path = workbook(tmp_path / "t.xlsx", data=[header, ["a", "=1+1"]])
    with pytest.raises(UserError, match=r"row 2.*time_s.*never calculated"):
        content(path)
    # This is how a spreadsheet saves a formula whose value is empty text.
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<c r="B2"', b'<c r="B2" t="str"'))
    assert content(tmp_path / "saved.xlsx") == [("a", "", None)]


def test_saved_formulas_percentages_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Spring"], ["id", "share", "twice"], ["a", 0.25, 1], ["b", 0.5, "=B4*2"], [None, 1, "=B5*2"]):
        book.active.append(row)
    book.active["B3"].number_format = "0%"
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("A4:A5")
    book.save(tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<f>B(\d)\*2</f><v ?(/>|></v>)", rb"<f>B\1*2</f><v>\1</v>", old.read(name)))
    table = read_table(tmp_path / "saved.xlsx", required=["id", "share", "twice"])
    cells = [[row[name] for name in table.columns] for row in table.rows]
    assert cells == [["a", "0.25", "1"], ["b", "0.5", "4"], ["", "1", "5"]]


@pytest.mark.parametrize(
    "text",
    [
        "participant site time_s\n007 Gjøvik 1.5\n8 Oslo nan\n",
        'The spring run\n# Subject   Site  Time (s)\n  007\t"Gjøvik"  1,5 \n    8 Oslo\n',
        '[{"participant":"007","site":"Gjøvik","time_s":1.5},\n{"site":"Oslo","participant":8,"time_s":null}]',
        '[{"participant":"007","site":"Gjøvik","time_s":1.5}]\n{"participant":8,"data":[{"site":"Oslo"}]}\n',
        '"subject_nr","participant","note","site","time_s"\n"1","007","[\\"a\\",\\"b\\"]","Gjøvik","1.5"\n'
        '"1","8","C:\\","Oslo","NA"\n',
    ],
)
def test_tables_as_programs_write_them(saved, text):
    assert content(saved(text)) == EXPECTED


def test_json_that_was_cut_short_is_refused(saved):
    with pytest.raises(UserError, match="not whole JSON"):
        content(saved('[{"participant":"007","time_s":1.5},{"partic'))


def test_the_users_word_on_a_column_overrules_its_name(saved):
    path, names = saved("image,file,subject,who\n1,a.png,cat,Ann\n"), {"required": ["image", "observer"]}
    table = read_table(path, **names, aliases={"subject": "observer"}, columns={"image": "File", "observer": "who"})
    assert (table.rows[0]["image"], table.rows[0]["observer"], table.rows[0]["subject"]) == ("a.png", "Ann", "cat")
    with pytest.raises(UserError, match="no column called person"):
        read_table(path, **names, columns={"observer": "person"})
    with pytest.raises(UserError, match="put our name first"):
        read_table(path, **names, columns={"who": "observer"})
