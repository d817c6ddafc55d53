"""A campaign's tables: each row is read as it is meant, or refused by its line."""

import csv
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import hybridlab as hl

pytestmark = pytest.mark.filterwarnings("ignore:.* takes these as its units")

BOX = {"k1": (10, 1000), "k2": (20, 1200)}
BOLTS = {"bolt": hl.Stock([12, 16, 20]), "load": (10, 100)}
CASES = Path(__file__).parents[2] / "cases"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "c.jsonl"


@pytest.fixture
def table(tmp_path):
    def table(*lines):
        (tmp_path / "t.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / "t.csv"

    return table


def new(path=None, tests=0, inputs=BOX):
    campaign = hl.Campaign(inputs, 1200, seed=3, path=path, candidates=2000, initial=12)
    campaign.run(hl.newmark_load, tests)
    return campaign


@pytest.mark.parametrize("decimals", [0, 2])
def test_a_rounded_export_doubles_no_test(tmp_path, decimals):
    campaign, table = new(tests=12), tmp_path / "t.csv"
    campaign.export(table)
    pd.read_csv(table).round(decimals).to_csv(table, index=False)
    with pytest.warns(UserWarning, match="12 of its rows.*only by rounding"):
        assert campaign.import_results(table) == 0


@pytest.mark.parametrize(
    ("mended", "cause"), [("300,320,1323", "another result"), ("330,320,1332", "other inputs")]
)
def test_a_typo_mended_in_an_imported_table_is_noticed(tmp_path, mended, cause):
    campaign, table = new(), tmp_path / "t.csv"
    table.write_text("k1,k2,result,status\n100,600,1187,\n300,320,1332,\n")
    campaign.import_results(table)
    table.write_text(f"k1,k2,result,status\n100,600,1187,\n{mended},\n")
    with pytest.raises(hl.InputError, match=f"line 3: .*{cause} for test 2"):
        campaign.import_results(table)
    table.write_text(f"k1,k2,result,status\n100,600,1187,\n{mended},repeat\n")
    assert campaign.import_results(table) == 1


@pytest.mark.parametrize("status", ["invalid", "VOID", "rejected: slipped", "excluded"])
def test_a_row_that_is_marked_unsound_is_spoiled(tmp_path, status):
    campaign, table = new(), tmp_path / "t.csv"
    table.write_text(f"k1,k2,result,status\n100,600,1187,{status}\n300,320,1332,ok\n")
    campaign.import_results(table)
    assert campaign.results().spoiled.values.tolist() == [True, False]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("1187,dubious,", "the status is 'dubious'"),
        ("1187,done but invalid,", "the status is"),
        ("1300,failed,", "the status is 'failed'"),
        (">1250,,", "at_least"),
        ("1300,,yes", "does not bear out"),
        (",,perhaps", "yes or no"),
    ],
)
def test_a_row_of_unclear_meaning_is_refused(tmp_path, cells, cause):
    (tmp_path / "t.csv").write_text(f"k1,k2,result,status,failed\n9,9,500,,\n100,600,{cells}\n")
    with pytest.raises(hl.InputError, match=f"line 3: .*{cause}"):
        new().import_results(tmp_path / "t.csv")


def test_a_table_goes_out_and_comes_back_with_its_text(tmp_path):
    notes = ["=1+2", "@cell", "-5 °C", "1/2", "007", "'=x", 'a "b", c;\nd', "# first", ""]
    campaign, second, table = new(), new(), tmp_path / "design.csv"
    for note in notes:
        campaign.tell(campaign.ask(), -1.25, note)
    campaign.spoil(2)
    campaign.export(table, campaign.ask_batch(2))
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines(keepends=True)))
    assert [row["note"] for row in rows[:6]] == [f"'{note}" for note in notes[:6]]
    assert (rows[0]["result"], rows[-1]["status"]) == ("-1.25", "planned")
    assert second.import_results(table) == len(notes)
    assert second.results().identical(campaign.results())

    campaign.correct(1, 900)
    assert campaign.import_results(table) == 0
    table.write_bytes(table.read_bytes().replace(b",,planned", b",1187,planned", 1))
    assert campaign.import_results(table) == 1
    table.write_bytes(table.read_bytes().replace(b"-1.25", b"-1.5", 1))
    with pytest.raises(hl.InputError, match="line 2: the campaign holds another result for test 1"):
        campaign.import_results(table)


def test_import_from_excel_keeps_true_repeats(path, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Series A"], [], ["K2", "K1", "Load (N)"], [600, 100, 1187], [600, 100, 1187]):
        book.active.append(row)
    book.save(tmp_path / "earlier.xlsx")
    assert new(path).import_results(tmp_path / "earlier.xlsx", result="load") == 2
    assert hl.Campaign.open(path).results().point.values.tolist() == [[100, 600]] * 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [("1,,3", "k2 is blank"), ("1,2,", "the result is blank"), ("1,2,nan", "result is 'nan'")],
)
def test_one_bad_row_imports_nothing(path, tmp_path, row, cause):
    (tmp_path / "t.csv").write_text(f"k1,k2,result\n100,600,1187\n{row}\n")
    with pytest.raises(hl.InputError, match=f"line 3: {cause}"):
        new(path).import_results(tmp_path / "t.csv")
    assert len(hl.Campaign.open(path)) == 0


@pytest.mark.filterwarnings("ignore:.* is added as a new test")
@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("test,note", ["1,A", "2,B", "3,C", "4,D", "5,E"]),
        ("test,note", ["1,A", "2,B", "1,C", "2,D", "3,E"]),
        ("test", ["101", "102", "103", "104", "105"]),
        ("note", "ABCDE"),
        ("Specimen", "ABCDE"),
        ("status", ["done", "done", "repeat", "repeat", "done"]),
    ],
)
def test_replicate_specimens_all_count_once(path, table, heading, names):
    tests = ["16,50,no", "16,60,yes", "16,50,no", "16,60,yes", "20,60,no"]
    rows = [f"{name},{test}" for name, test in zip(names, tests, strict=True)]
    hl.Campaign(BOLTS, 0, path=path, candidates=500)
    added = [
        hl.Campaign.open(path).import_results(table(f"{heading},bolt,load,failed", *part))
        for part in (rows[:2], rows[2:], rows[2:], rows)
    ]
    assert added == [2, 3, 0, 0]


@pytest.mark.parametrize(("number", "added"), [(1, 0), (2, 1), (101, 0)])
def test_a_rows_number_says_whether_it_was_told_already(table, number, added):
    campaign = new()
    campaign.tell({"k1": 100, "k2": 600}, 1187)
    assert campaign.import_results(table("test,k1,k2,result", f"{number},100,600,1187")) == added


def test_a_second_table_is_converted_to_the_units_of_the_first(path, table):
    with pytest.warns(UserWarning, match="result in N"):
        new(path).import_results(table("k1,k2,result (N)", "50,60,700", "900,900,1560"))
    campaign = hl.Campaign.open(path)
    second = table(
        "k1,k2,result (kN),noise,at_least [MN]", "500,600,1.48,0.01,", "800,700,,,0.0015"
    )
    assert [campaign.import_results(second) for _ in range(2)] == [2, 0]
    tests = campaign.results()
    assert (tests.result[2], tests.noise[2], tests.at_least[3]) == (1480, 10, 1500)
    assert tests.failed.values.tolist() == [True, False, False, False]


def test_an_input_is_converted_to_the_unit_that_the_campaign_knows(table):
    campaign = new(inputs={"depth": (2, 20)})
    campaign.import_results(table("depth (mm),result", "5,900"))
    campaign.import_results(table("depth (in),result", "0.5,1300"))
    assert campaign.results().point.values.ravel().tolist() == [5, 12.7]


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("k1,k2,result", "k1,k2,result (kN)", "quite another size"),
        ("k1,k2,result (N)", "k1,k2,result (mm)", "cannot convert"),
        ("k1 (N·m/rad),k2,result", "k1 (kN·m/rad),k2,result", "cannot convert"),
    ],
)
def test_units_that_cannot_be_converted_are_refused(table, first, second, cause):
    campaign = new()
    campaign.import_results(table(first, "50,60,700"))
    with pytest.raises(hl.InputError, match=cause):
        campaign.import_results(table(second, "500,600,1.48"))


@pytest.mark.parametrize(
    ("case", "cause"),
    [("summary_rows.csv", "line 5 is marked 'Mean'"), ("inputs_far_outside.csv", "line 2: k1 =")],
)
def test_rows_that_are_no_specimens_are_refused(case, cause):
    with pytest.raises(hl.InputError, match=cause):
        new().import_results(CASES / case)


@pytest.mark.parametrize(
    "row",
    ["Total,660,1200,3466", "Std. dev.,243,265,329", "Średnia,220,400,1155", ",660,1200,3466"],
)
def test_a_summary_is_refused_unless_it_is_called_a_test(table, row):
    tests = ["name,k1,k2,result,status", "P1,100,600,1216,", "total collapse,500,500,1450,"]
    tests.append("P3,60,100,800,")
    with pytest.raises(hl.InputError, match=r"line 5 .* no specimen"):
        new().import_results(table(*tests, f"{row},"))
    assert new().import_results(table(*tests, f"{row},done")) == 4


@pytest.mark.parametrize("k1", [1e5, 4150, 0.5, -2000])
def test_inputs_far_outside_are_refused_and_those_a_little_outside_count(k1):
    campaign = new()
    campaign.tell({"k1": 1100, "k2": 0}, 900)
    with pytest.raises(hl.InputError, match="far outside"):
        campaign.tell({"k1": k1, "k2": 600}, 1216)
    with pytest.raises(hl.InputError, match="far outside"):
        campaign.correct(1, x={"k1": k1})
    assert len(campaign.history()) == 1


def test_a_journal_that_holds_inputs_far_outside_opens(path):
    new(path).tell({"k1": 123, "k2": 600}, 1216)
    path.write_text(path.read_text().replace("123.0", "123000.0"))
    hl.Campaign.open(path).correct(1, 1200)
    assert hl.Campaign.open(path).results().point.values.tolist() == [[123_000, 600]]


def test_a_workbook_may_wrap_its_headings():
    assert new().import_results(CASES / "wrapped_heading.xlsx") == 2
