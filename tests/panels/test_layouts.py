"""One set of votes in each shape that people have it, through the commands."""

import json
import re
import shlex
from io import StringIO
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

import abm

CASES, MEMBERS = [f"c{x:02}" for x in range(24)], ["Ann", "Bo", "Cy"]
_RNG = np.random.default_rng(3)
TRUTH = pd.Series(1 * (_RNG.random(24) < 0.4), pd.Index(CASES, name="case"), name="truth")
WIDE = pd.DataFrame({x: TRUTH ^ (_RNG.random(24) < 0.2) for x in MEMBERS}).astype(int)
LONG = WIDE.rename_axis(columns="member").stack().rename("vote").reset_index()
WORDS = {1: "yes", 0: "no"}


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    """They are the same for every shape, and would take most of the time."""
    monkeypatch.setattr(abm.FitResult, "plots", lambda self: {})


def long(*headers, **more):
    return LONG.set_axis(headers or LONG.columns, axis=1).assign(**more)


def csv(frame, **options):
    return {"votes.csv": frame.to_csv(**{"index": False} | options)}


def label_studio():
    def answer(member, vote):
        result = [{"from_name": "sick", "value": {"choices": [WORDS[vote]]}}]
        return {"completed_by": {"id": 1, "email": member}, "result": result}

    return [
        {"id": x, "data": {"text": "a"}, "annotations": [answer(*y) for y in row.items()]}
        for x, row in WIDE.iterrows()
    ]


GOLD = LONG["case"].map(TRUTH)
FORM = WIDE.T.replace(WORDS).rename_axis("Respondent").assign(**{"Any comments?": "none at all"})
NESTED = [
    {"case": x, "votes": y.drop(columns="case").to_dict("records")} for x, y in LONG.groupby("case")
]
READ = {
    "JSON Lines": {"votes.jsonl": LONG.to_json(orient="records", lines=True)},
    **{
        f"JSON {x}": {"votes.json": LONG.to_json(orient=x)}
        for x in ("records", "columns", "split", "index", "table")
    },
    "JSON with a list in each case": {"votes.json": json.dumps({"results": NESTED})},
    "Label Studio JSON": {"votes.json": json.dumps(label_studio())},
    "Label Studio CSV": csv(long("id", "annotator", "sick", annotation_id=range(72), lead_time=1)),
    "Mechanical Turk": csv(
        long(
            "HITId",
            "WorkerId",
            "Answer.sick",
            **{"Answer.comments": "", "AssignmentId": range(72), "Input.gold": GOLD},
        )
    ),
    "Toloka": csv(
        long("INPUT:image", "ASSIGNMENT:worker_id", "OUTPUT:result", **{"GOLDEN:result": GOLD}),
        sep="\t",
    ),
    "a row id beside the case": csv(long("unit_id", "worker", "answer", id=range(72))),
    "CrowdFlower": csv(long("_unit_id", "_worker_id", "sick", _tainted=False, sick_gold=GOLD)),
    "a verdict beside its reasons": csv(
        long("case", "judge", "verdict", response=[f"So {x}" for x in range(72)])
    ),
    "answers that end in a stop": csv(
        WIDE.assign(Cy=WIDE["Cy"].map({1: "Yes.", 0: "No."})), index=True
    ),
    "a last row of totals": csv(pd.concat([WIDE, WIDE.sum().to_frame("Total").T]), index=True),
    "tallies beside the votes": csv(
        WIDE.assign(yes=WIDE.sum(axis=1), no=3 - WIDE.sum(axis=1)), index=True
    ),
    "wide JSON with its index": {"votes.json": WIDE.to_json(orient="split")},
    "wide JSON with truth": {"votes.json": WIDE.assign(truth=TRUTH).to_json()},
    "a long quoted cell": csv(long(reasoning='Well, "so"\n' * 15_000)),
    "a file for each member": {f"{x}.csv": WIDE[x].rename("verdict").to_csv() for x in MEMBERS},
    "a file for each batch": {"a.csv": WIDE[:10].to_csv(), "b.csv": LONG[30:].to_csv(index=False)},
    "files pasted end to end": {
        "votes.csv": "".join(x.to_csv(index=False) for x in (LONG[:9], LONG[9:]))
    },
    "ids in several spellings": csv(
        long()
        .replace({"case": {"c01": "C01"}}, regex=False)
        .assign(
            case=lambda x: x["case"].where(x["member"] == "Cy", LONG["case"]),
            member=lambda x: x["member"].mask(x.index == 0, "\u200bANN\xa0"),
        )
    ),
    **{
        f"truth called {x}": csv(WIDE.assign(**{x: TRUTH}), index=True)
        for x in ("y_true", "label", "target")
    },
    "helper columns": csv(
        WIDE.assign(majority=WIDE.median(axis=1), isCorrect=1, truth=TRUTH), index=True
    ),
}
ADVISED = {
    "no header": csv(LONG, header=False),
    "no header, and labels of its own": csv(
        LONG.replace({"vote": {1: 2, 0: 1}}), header=False, sep="\t"
    ),
    "a form": csv(FORM, index=True),
    "a row id, and a case that is not known": csv(long("slide", "worker", "answer", id=range(72))),
    "a case that is not known": csv(long("slide no.", "worker", "answer")),
    "two columns that could be the vote": csv(
        long("case", "member", "label", answer=1 - LONG["vote"])
    ),
    "a label that is the truth": csv(long("case", "member", "output", label=GOLD)),
    "no header, and members first": csv(LONG[["member", "case", "vote"]], header=False),
    "members in rows, with truth": csv(
        WIDE.assign(truth=TRUTH).T.rename_axis("name").replace(WORDS), index=True
    ),
    "a column in other labels": csv(
        WIDE.assign(x=WIDE.median(axis=1).map({1: "pass", 0: "fail"})), index=True
    ),
    "files of one model": {
        f"{x}.csv": WIDE[x].rename("vote").to_frame().assign(model="m").to_csv() for x in MEMBERS
    },
    "wide JSON with no known key": {"votes.json": WIDE.to_json()},
    "repeats": csv(pd.concat([LONG, LONG[:5].assign(vote=1 - LONG["vote"])])),
    "two questions": csv(pd.concat([long(asked="is it safe"), long(asked="other", vote=0)])),
    "unsure": csv(
        pd.concat([LONG.replace({"vote": WORDS}), LONG[:1].assign(member="Di", vote="not sure")])
    ),
    "-1 for no answer": csv(WIDE.assign(Di=-1), index=True),
    "a truth that may not be": csv(WIDE.assign(**{"final diagnosis": TRUTH}), index=True),
    "correct, with no truth": csv(WIDE.assign(correct=TRUTH), index=True),
}


def written(files):
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    return list(files)


def advice(message):
    """The first option that a refusal gives, as it would be pasted into a shell."""
    (first, *_) = re.findall(r"--[a-z-]+[ =](?:'[^']*'|\S+)", message.rpartition("; ")[2])
    return shlex.split(first.rstrip(","))


def assert_read_rightly(cli, files, options=()):
    done = cli("fit", *files, *options, "--json", "--out", "out")
    assert done.status == 0, done.err
    data = json.loads(done.out)
    assert (data["cases"], data["votes"]) == (24, 72)
    assert data["cases_with_truth"] in (0, 24)
    where = [x for pair in pairwise(options) if pair[0] == "--where" for x in pair]
    done = cli("decide", "out", *files, *where, "--explain")
    assert done.status == 0, done.err
    found = pd.read_csv(StringIO(done.out)).dropna(subset="vote")
    assert {*found[["case", "member", "vote"]].itertuples(index=False, name=None)} == {
        *LONG.itertuples(index=False, name=None)
    }
    return data


@pytest.mark.parametrize("shape", READ)
def test_is_read_as_it_is(cli, shape):
    data = assert_read_rightly(cli, written(READ[shape]))
    assert bool(data["cases_with_truth"]) == bool(
        re.search("truth|Flower|Turk|Toloka|helper", shape)
    )


@pytest.mark.parametrize("shape", ADVISED)
def test_a_refusals_advice_works_and_is_remembered(cli, shape):
    files, options = written(ADVISED[shape]), []
    while (done := cli("fit", *files, *options)).status and len(options) < 4:
        options += advice(done.err)
    assert options
    assert_read_rightly(cli, files, options)


def test_a_wide_table_with_no_header_and_a_small_batch_like_it(cli):
    (name,) = written(csv(WIDE.replace({1: "ill", 0: "well"}), index=True, header=False))
    options = advice(cli("fit", name).err)
    assert cli("fit", name, *options, "--positive", "ill", "--out", "out").status == 0
    Path("new.csv").write_text("x,ill,ill,ill\n")
    assert cli("decide", "out", "new.csv").out.splitlines()[1].startswith("x,1,")


def test_a_tally_is_counted_out(cli):
    (name,) = written(csv(WIDE.value_counts().rename("n").reset_index()))
    data = json.loads(cli("fit", name, *advice(cli("fit", name).err), "--json").out)
    assert data["panel"] == abm.fit(WIDE).to_dict()["panel"]


def test_a_member_may_be_called_anything():
    named = WIDE.set_axis(["expert", "patient", "model"], axis=1).rename_axis("id")
    assert set(abm.fit(named.assign(label=TRUTH)).members["member"]) == {*named}
    named = WIDE.rename(columns={"Cy": "majority"})
    result = abm.fit(named, as_member="majority")
    assert set(abm.decide(result, named, explain=True)["member"]) == {*named}


def test_the_majority_under_another_name_is_no_member(simulate):
    table = simulate(300, cohort={"count": 3, "accuracy": 0.7}).pivot(
        index="case", columns="member", values="vote"
    )
    table["Mehrheit"] = table.median(axis=1)
    with pytest.raises(abm.InputError, match=r"always the majority.*--ignore Mehrheit"):
        abm.fit(table)
    assert len(abm.fit(table, ignore="Mehrheit").members) == 3


@pytest.mark.parametrize(("how", "votes"), [("first", [1, 1]), ("last", [0, 0]), ("mean", [1])])
def test_repeats(how, votes):
    new = pd.DataFrame({"case": "x", "member": ["Ann"] * 3 + ["Bo"] * 2, "vote": [1, 1, 0, 1, 0]})
    found = abm.decide(abm.fit(WIDE), new, repeats=how, explain=True)
    assert list(found["vote"].dropna()) == votes


INDEXES = {
    "default": pd.RangeIndex(24),
    "shuffled": pd.Index(_RNG.permutation(100)[:24]),
    "repeated": pd.Index([*range(12)] * 2),
    "text": pd.Index(CASES[::-1]),
    "pairs": pd.MultiIndex.from_product([range(12), ["L", "R"]], names=["patient", "side"]),
    "dates": pd.date_range("2020", periods=24, name="day"),
}


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("form", [lambda y: y, pd.Series.to_numpy, list, pd.Series.to_frame])
def test_truth_goes_by_a_frames_index_which_decide_keeps(index, form):
    table, truth = WIDE.set_axis(INDEXES[index]), TRUTH.set_axis(INDEXES[index])
    result, expected = abm.fit(table, truth=form(truth)), abm.fit(WIDE.assign(truth=TRUTH))
    pd.testing.assert_frame_equal(result.members, expected.members)
    found = abm.decide(result, table, rule="majority")
    assert list(found.index) == list(table.index)
    assert list(found["decision"]) == list(WIDE.median(axis=1))


def test_truth_in_another_order_or_by_row_or_of_unclear_meaning():
    expected, table = abm.fit(WIDE.assign(truth=TRUTH)).members, WIDE.reset_index(drop=True)
    truth = TRUTH.reset_index(drop=True)
    pd.testing.assert_frame_equal(abm.fit(table, truth=truth[::-1]).members, expected)
    pd.testing.assert_frame_equal(
        abm.fit(table.assign(case=table.index + 1), truth=truth).members, expected
    )
    with pytest.raises(abm.InputError, match="to_numpy"):
        abm.fit(table.assign(case=table.index[::-1]), truth=truth)


def test_truth_follows_a_frame_that_was_sorted_or_filtered():
    table = WIDE.reset_index(drop=True).assign(case=range(1, 25)).sort_values("Ann")[3:]
    truth = TRUTH.reset_index(drop=True)
    assert abm.fit(table, truth=truth).rules == abm.fit(table.assign(truth=truth)).rules
    with pytest.raises(abm.InputError, match="another index"):
        abm.fit(WIDE.set_axis(range(0, 48, 2)), truth=truth)


def test_several_frames_with_no_ids():
    expected, table = abm.fit(WIDE).to_dict()["rules"], WIDE.reset_index(drop=True)
    assert abm.fit([table[:9], table[9:].reset_index(drop=True)]).to_dict()["rules"] == expected
    own = {
        x: table[[x]].set_axis(["vote"], axis=1).sample(frac=1, random_state=len(x))
        for x in MEMBERS
    }
    assert abm.fit(own).to_dict()["rules"] == expected


def test_what_the_fit_left_out_stays_out():
    table = WIDE.replace({1: "ill", 0: "well"}).assign(sex=["M", "M", "F"] * 8, phase=1)
    found = abm.decide(abm.fit(table, positive="ill", where={"phase": 1}), table, explain=True)
    assert set(found["member"]) == set(MEMBERS)
    with pytest.raises(abm.InputError, match=r"'yes' would be read as no.*--ignore smoker"):
        abm.fit(table.assign(smoker=["yes", "no"] * 12), positive="ill", ignore="phase")


def test_a_batch_of_another_shape_is_not_misread(cli):
    with pytest.raises(abm.InputError, match="--members-in rows"):
        abm.decide(abm.fit(LONG), WIDE.T.rename_axis("who"))
    written(
        csv(pd.concat([TRUTH, WIDE], axis=1), index=True, header=False) | {"new.csv": "x,1,1,0"}
    )
    assert cli("fit", "votes.csv", "--columns", "case=1,truth=2", "--out", "out").status == 0
    assert "leave an empty column" in cli("decide", "out", "new.csv").err
    written({"new.csv": "x,,1,1,0"})
    assert cli("decide", "out", "new.csv", "--rule", "majority").out.split()[1].startswith("x,1")


def test_a_file_with_no_ids_is_not_matched_to_truth_by_line(cli):
    written(csv(WIDE) | {"truth.csv": TRUTH.reset_index(drop=True).to_csv()})
    assert "has no ids" in cli("fit", "votes.csv", "--truth", "truth.csv").err


def workbook(path, change):
    book = Workbook()
    for row in [["case", *MEMBERS], ["a", 1, 1, 0], ["b", 0, 0, 1], ["c", 1, 0, 1]]:
        book.active.append(row)
    change(book, book.active)
    book.save(path / "votes.xlsx")
    return path / "votes.xlsx"


def test_a_workbook_is_read_as_it_looks(tmp_path):
    def change(book, sheet):
        old = book.create_sheet("old", 0)
        old.append(["case", "member", "vote", "truth"])
        old.append(["z", "Ann", 1, 1])
        old.sheet_state = "hidden"
        sheet.merge_cells("B2:C2")

    path = workbook(tmp_path, change)
    found = abm.decide(abm.fit(path), path, rule="majority")
    assert (list(found["case"]), list(found["decision"])) == (["a", "b", "c"], [1, 0, 1])
    assert abm.fit(path).to_dict()["votes"] == 9
    assert abm.fit(path, sheet="old").to_dict()["votes"] == 1


def test_a_formula_with_no_stored_value_is_refused_only_where_it_is_used(tmp_path):
    path = workbook(tmp_path, lambda book, sheet: sheet.cell(3, 3, "=B3"))
    with pytest.raises(abm.InputError, match="row 3: Bo: a formula has no stored value"):
        abm.fit(path)
    path = workbook(
        tmp_path, lambda book, sheet: (sheet.cell(1, 5, "agree"), sheet.cell(2, 5, "=B2=C2"))
    )
    assert abm.fit(path).to_dict()["votes"] == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"case": 1}\n{"case": 2,}\n', "line 2: is not JSON"),
        ("[1, 2]", "row 1: is not a record"),
        ("[]", "has no records"),
        ('{"a": {"Ann": 1}, "b": {"Ann": 0}}', "which keys are cases"),
        ("[" * 100_000, "nested"),
        ('[{"a":' * 30 + "1" + "}]" * 30, "nested"),
    ],
    ids=range(6),
)
def test_bad_json_is_refused(tmp_path, text, message):
    (tmp_path / "votes.json").write_text(text)
    with pytest.raises(abm.InputError, match=f"votes.json.*{message}"):
        abm.fit(tmp_path / "votes.json")
