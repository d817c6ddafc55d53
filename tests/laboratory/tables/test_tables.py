import contextlib
import datetime
import io
import math
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridlab import InputError
from hybridlab.laboratory.files import write_csv
from hybridlab.laboratory.tables import text
from hybridlab.laboratory.tables.table import read_table

CLEAN = "x,y,note\n1.5,-2000,été\n0.25,3e-4,b\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.dat"

    def read(content, **options):
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        pages = text.read_pages(text.read_content(path))
        table = read_table(pages, ["x", "y"], ["note"], **options)
        x, y = (table.numbers(table.places[name], name, blanks=True).tolist() for name in "xy")
        return x, [None if math.isnan(value) else value for value in y], table.texts("note")

    return read


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", "   ", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n,,,,\n")),
        CLEAN.rstrip(),
        *(f"{'#' * 78}\n{CLEAN}{end}".encode("cp1252") for end in ("", "\n")),
        CLEAN.replace("\n0", "\n# 1,2,set aside\n########\n0"),
        CLEAN.replace("note\n", "note\n1/s,kN/m2,-\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Plate tests, 2" grips\nSeries A\n\n' + CLEAN.replace("\n0", '\n# after lunch,"2\n0'),
        "# x y note\n1.5 -2000 été\n  0.25\t3.0D-04 b\n",
        "x note y\n1.5 été -2000 # warm\n0.25 b 0.3-003\n",
        "x,note,y\n1.5,été,-2000  % warm, dry\n0.25,b,3e-4,# cold\n",
        "id,Note,Y (N), X [mm]\n,,(N),[mm]\n#1,été,−2000,+1.5\n#2,b,0.0003,.25\n",
        'x,y,note\n"1,5","-2.000,0",été\n"0,25","3E-4",b\n',
        'x,y,note\n1.5,"-2,000",été\nx,y,note\n0.25,3e-4,b\n',
        "x;y;note\n1,5;-2\u00a0000;été\n0,25;3e-4;b\n",
    ],
)
def test_every_form_reads_as_the_clean_one(read, content):
    assert read(content) == ([1.5, 0.25], [-2000, 3e-4], ["été", "b"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "binary file"),
        (b"PK\x03\x04 cut short", "not a readable Excel"),
        (b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
        ("x,z\n1,2\n", "it lacks y"),
        ("x,y,x\n1,2,3\n", "two columns are named x"),
        ("x,y\n1,5,2,5\n", "line 2 has 4 values under 2 headings"),
        ("x y note\n1 2\n", "line 2 has 2 values under 3 headings"),
        ("x,y\n1,2\n#N/A,3\n", "line 3: x is '#N/A'"),
        ("x,y\nNaN,NaN\n1,2\n", "line 2: x is 'NaN'"),
        ("x,y\n1,1e999\n", "not a finite number"),
        ("x;y\n1,200;3\n", "line 2.*set decimal"),
        ("x;y\n1.200;3\n", "line 2.*set decimal"),
        ("x;y\n1,5;2.5\n", "table's decimal mark"),
        ('x,y,note\n1,2,"open\n3,4,b\n', "quotation is not closed"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_the_caller_settles_an_unclear_decimal_mark(read):
    assert read("x;y\n1,200;3\n", decimal=",")[0] == [1.2]
    assert read("x;y\n1,200;3\n", decimal=".")[0] == [1200]


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "MOST_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read(CLEAN)


def test_workbooks(read):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet()
    for row in ([], [None, "x", "y"], [None, 1.125, "2,5"], [None, 3]):
        sheet.append(row)
    assert read(book) == ([1.125, 3], [2.5, None], ["", ""])
    for value in ("=B4*2", datetime.date(2024, 5, 1), True):
        sheet["C4"] = value
        with pytest.raises(InputError, match="line 4: y is"):
            read(book)
    book.copy_worksheet(sheet)
    with pytest.raises(InputError, match="2 sheets"):
        read(book)


def test_a_workbooks_cells_stay_cells(read):
    content = (Path(__file__).parents[2] / "cases/wrapped_heading.xlsx").read_bytes()
    table = read_table(text.read_pages(content), ["k1", "k2", "result"], ["Test date"])
    assert table.numbers(table.places["result"]).tolist() == [1216, 1450]
    assert table.texts("Test date") == ["x", "x"]
    book, notes = openpyxl.Workbook(), ['"', 'a\t1\t2\n3\t4\t"b']
    for row in (["x\n(mm)", "y", "note"], [1.125, 2, notes[0]], [3, 4, notes[1]]):
        book.active.append(row)
    assert read(book, decimal=",") == ([1.125, 3], [2, 4], notes)


def test_a_formula_whose_writer_stored_zero_is_refused(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["x", "y"], [0, "=A2*2"]):
        book.active.append(row)
    book.save(saved)

    def with_zero(calculated):
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(edited := io.BytesIO(), "w") as new:
            for name in old.namelist():
                xml = re.sub(b"<v ?/>|<v></v>", b"<v>0</v>", old.read(name))
                new.writestr(name, xml.replace(b'fullCalcOnLoad="1"', b"") if calculated else xml)
        return edited.getvalue()

    assert read(with_zero(calculated=True)) == ([0], [0], [""])
    with pytest.raises(InputError, match=r"line 2: y is '=A2.*recalculate"):
        read(with_zero(calculated=False))


@pytest.mark.parametrize("separator", ",;\t")
def test_no_row_is_dropped_as_a_comment_or_a_quotation(read, separator):
    def table(*rows):
        return "\n".join(["id,x,y,note", *rows, ""]).replace(",", separator)

    labelled = table("#A4,1,2,", "# after lunch", "#3 retest,3,4,#2 again", "A5,5,6,50 % slip")
    assert read(labelled) == ([1, 3, 5], [2, 4, 6], ["", "#2 again", "50 % slip"])
    with pytest.raises(InputError, match="line 3 may be a comment or a row"):
        read(table("A3,1,2,", "# A4,3,4,"))
    for notes in (('"', '"'), ('"', ""), ('"bent', '2"')):
        with pytest.raises(InputError, match=r"line 3.*quotation is not closed"):
            read(table("A,1,2,bent", f"B,3,4,{notes[0]}", f"C,5,6,{notes[1]}", "D,7,8,"))


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=25)
@given(st.lists(st.tuples(NUMBERS, NUMBERS, st.text("=+-@'\",;#1é \n").map(str.strip)), min_size=1))
def test_what_is_written_reads_back(read, tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(path, [("x", "y", "note"), *rows], for_excel=True)
    assert list(zip(*read(path.read_bytes()), strict=True)) == rows


@given(
    st.sampled_from([b"", b"x,y\n", b"x;y\n1"]),
    st.binary() | st.text('1.,;e-"#\n ').map(str.encode),
)
def test_any_bytes_give_finite_numbers_or_an_input_error(read, start, rest):
    with contextlib.suppress(InputError):
        x, y, _ = read(start + rest)
        assert all(value is None or not math.isinf(value) for value in x + y)
