import numpy as np
import pandas as pd
import pytest

import abm
from abm import InputError
from abm.panels.tables import Options, read_votes

LONG = "case,member,vote,truth\n007,A,1,1\n007,B,0,1\n7,A,0,0\nx,A,1,\nx,B,1,\n"
VOTES = {("007", "A", 1), ("007", "B", -1), ("7", "A", -1), ("x", "A", 1), ("x", "B", 1)}
TRUTH = {"007": 1, "7": -1, "x": 0}


@pytest.fixture
def read(tmp_path):
    def call(text, truth=None, **options):
        (tmp_path / "votes.csv").write_text(text)
        if isinstance(truth, str):
            (tmp_path / "truth.csv").write_text(truth)
            truth = tmp_path / "truth.csv"
        return read_votes(tmp_path / "votes.csv", Options.of(**options), truth)

    return call


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (LONG, {}),
        (LONG.replace("case,member,vote,truth", "Task,Worker ID,label,gold"), {}),
        (LONG.replace("007,B,0,1", "007,B,0,") + "7,B,NA,0\n", {}),
        (LONG.replace("member,vote", "who,said"), {"columns": {"member": "who", "vote": "said"}}),
        ("slide,A,B,truth\n007,Yes,NO,true\n7,no,,false\nx,YES,yes,\n", {}),
        ("A,B,slide,note,truth\n1,-1,007,hard,1\n-1,,7,,-1\n1,1,x,,\n", {}),
        (",case,A,B,truth\n0,007,1,0,1\n1,7,0,,0\n2,x,1,1,\n", {}),
        ("id,A,B,truth\n007,Cat,dog,cat\n7,dog,,dog\nx,cat,cat,\n", {"positive": "CAT"}),
        ("id,A,B,truth\n007,2,1,yes\n7,1,,no\nx,2,2,\n", {"positive": 2}),
        ("id,A,B,truth\n007,0,1,0\n7,1,,1\nx,0,0,\n", {"positive": 0}),
        ("id,A,B,label\n007,1,0,1\n7,0,,0\nx,1,1,\n", {"columns": {"truth": "label"}}),
        ("id,A,B\n007,1,0\n7,0,\nx,1,1\n", {"truth": "slide;diagnosis\n7;no\n007;yes\n"}),
        ("id,A,B\n007,1,0\n7,0,\nx,1,1\n", {"truth": "007,1\n7,0\n"}),
        ("id,A,B\n007,1,0\n7,0,\nx,1,1\n", {"truth": {"007": True, "7": False}}),
    ],
)
def test_every_form_of_one_table_reads_alike(read, text, options):
    votes = read(text, **options)
    cast = zip(votes.cases[votes.case], votes.members[votes.member], votes.vote, strict=True)
    assert set(cast) == VOTES
    assert dict(zip(votes.cases, votes.truth, strict=True)) == TRUTH


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG + "7,A,0,0\n", {}, "rows 4 and 7: .*'A' votes more than once on case '7'"),
        (LONG + "7,B,0,1\n", {}, "rows 4 and 7: .*both positive and negative"),
        (LONG, {"truth": "case,truth\n7,1\n"}, "truth.csv: row 2: .*both positive and negative"),
        (LONG, {"truth": "case,truth\n8,1\n"}, "shares no case"),
        (LONG + "7,B,maybe,0\n", {}, "row 7: vote: 'maybe'"),
        (LONG + "7,B,-1,0\n", {}, "0 and -1 both occur"),
        (LONG + ",B,1,0\n", {}, "row 7: case: is empty"),
        (LONG + "7,,1,0\n", {}, "row 7: member: is empty"),
        (LONG, {"positive": "cat"}, "no vote is 'cat'"),
        (LONG, {"columns": {"vote": "votes"}}, "no column 'votes'; did you mean 'vote'"),
        (LONG, {"columns": {"voter": "member"}}, "'voter' is not a role"),
        ("case,member,label,answer\na,A,1,0\n", {}, "'label' and 'answer' could each be the vote"),
        ("case,vote,time\na,1,30\n", {}, "no member column"),
        ("case,A,B\na,1,0\nb,0,unsure\n", {}, "row 3: B: 'unsure'"),
        ("case,A,A\na,1,0\n", {}, "names each member once"),
        ("a,yes,no\nb,no,no\n", {}, "needs a header"),
        ("id,A,B,truth\na,cat,dog,fox\nb,dog,dog,cat\n", {"positive": "cat"}, "row 2.*third label"),
        ("case,member,vote,conf\na,A,1,0.8\na,B,1,80\n", {}, "row 3: conf: '80' is not from 0 to"),
    ],
)
def test_what_is_wrong_or_unclear_is_refused_by_row(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_whatever_is_left_out_is_noted():
    rows = [("a", "Ann", 1, 3, None), ("a", "ann", 1, 3, 4), ("a", "B", None, 2, None)]
    table = pd.DataFrame(rows, columns=["case", "member", "vote", "time", "confidence"])
    notes = " ".join(abm.fit(table, truth={"a": 1, "b": 0}).to_dict()["notes"])
    for said in (
        "Not used: 'time'",
        "table: 'b'",
        "Empty votes: 1",
        "'Ann', 'ann'",
        "usual one: 1",
    ):
        assert said in notes


@pytest.mark.parametrize(
    ("cells", "read_as"),
    [
        ("0.8;60%", [0.8, 0.6]),
        ("0,8;0,6", [0.8, 0.6]),
        ("High;very low", [4, 1]),
        ("7;", [7, None]),
    ],
)
def test_confidence_in_a_wide_table(read, cells, read_as):
    votes = read(f"case;A;B;A confidence;conf_B\na;1;0;{cells}\n")
    assert list(votes.members) == ["A", "B"]
    np.testing.assert_array_equal(votes.confidence, np.array(read_as, dtype=float))


def test_a_pivoted_frame_with_gaps():
    frame = pd.DataFrame({"A": [1, np.nan], "B": [False, True]}, pd.Index([5, 6], name="task"))
    votes = read_votes(frame, truth=pd.Series({5: 1}))
    assert (list(votes.cases), list(votes.yeses), list(votes.truth)) == (["5", "6"], [1, 1], [1, 0])
