import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abm
from abm.io.files import to_json

GOOD = "[members.voters]\ncount = 3\naccuracy = 0.7\n"
DIFFUSION = '[members.a]\nsensor = "diffusion"\ndrift = 1\n'
TALK = GOOD + "[deliberation]\nnetwork = "


@pytest.mark.parametrize(
    ("text", "key", "cure"),
    [
        ("[members.a]\nacuracy = 0.7", "members.a.acuracy", "did you mean 'accuracy'"),
        ("trails = 5\n" + GOOD, "trails", "did you mean 'trials'"),
        ('rules = ["log-ods"]\n' + GOOD, "rules", "did you mean 'log-odds'"),
        ('[members.a]\nsensor = "gausian"', "members.a.sensor", "did you mean 'gaussian'"),
        ("[members.a]\nd_prime = 1", "members.a.d_prime", 'sensor = "gaussian"'),
        ("[members.a]\naccuracy = 70", "members.a.accuracy", "write 0.7"),
        ("[members.a]\naccuracy = 70%", "line 2", "0.7 for 70%"),
        ("[members.a]\naccuracy = 0,7", "line 2", "with a point"),
        ("[members.a]\naccuracy = nan", "members.a.accuracy", "from 0 to 1"),
        ("[members.a]\naccuracy = true", "members.a.accuracy", "true or false"),
        ("[members.a]\naccuracy = []", "members.a.accuracy", "empty"),
        ("[members.a]\nsensitivity = 0.7", "members.a.specificity", "missing"),
        ("[members.a]\ncount = 3\naccuracy = [0.6, 0.7]", "members.a.accuracy", "2 values for 3"),
        ("[members.a]\ncount = 2.5\naccuracy = 0.7", "members.a.count", "integer"),
        ("[members.a]\ncount = 1e12\naccuracy = 0.7", "members.a.count", "1000000"),
        ("[members.a]\ncount = 0\naccuracy = 0.7", "members", "from 1"),
        ("[members]\naccuracy = 0.7", "members.accuracy", "[members.voters]"),
        ("title = 'x'", "members", "missing"),
        ("trials = 1e15\n" + GOOD, "trials", "1000000000000"),
        ("format = 2\n" + GOOD, "format", "upgrade"),
        (GOOD + "trials = 5", "members.voters.trials", "move it above"),
        (GOOD + "[world]\nseed = 5", "world.seed", "move it above"),
        (GOOD + "[sweep]\nseed = 5", "sweep.seed", "move it above"),
        ("prior = 0.2\n" + GOOD, "prior", "[world]"),
        (GOOD + "[world]\nprior = 30", "world.prior", "write 0.3"),
        (GOOD + "[loss]\nfalse_positive = inf", "loss.false_positive", "finite"),
        (GOOD + "[loss]\ntrue_positive = 2", "loss.false_negative", "less than being right"),
        (DIFFUSION, "members.a.bound", "never stop"),
        (DIFFUSION + "bound = 1\nnoise = 0", "members.a.noise", "from 1e-06"),
        (DIFFUSION + "bound = 1\nquality_weights = [1, 2]", "quality_weights", "each quality"),
        (
            DIFFUSION + "bound = 1\n[world]\ncorrelation = 0.2",
            "world.correlation",
            "shared_quality",
        ),
        ('rules = ["bayes", "bayes"]\n' + GOOD, "rules", "another name"),
        ('rules = [{rule = "quorum", votes = 4}]\n' + GOOD, "rules.quorum.votes", "only 3"),
        ('rules = ["consensus"]\n' + GOOD, "rules", "[deliberation]"),
        (
            '[members.a]\naccuracy = {distribution = "normal", mean = 60, sd = 12}',
            "members.a.accuracy.mean",
            "scale",
        ),
        (
            '[members.a]\naccuracy = {distribution = "uniform", low = 0.5, high = 2}',
            "members.a.accuracy.high",
            "from 0 to 1",
        ),
        (GOOD + "follows_shared_cue = 0.5", "follows_shared_cue", "world.shared_cue"),
        (GOOD + '[deliberation]\nupdate = "cascade"', "deliberation.update", "over time"),
        (TALK + '{graph = "ring", degree = 3}', "deliberation.network.degree", "even"),
        (TALK + '{graph = "edges", edges = [[0, 1]]}', "deliberation.network.edges", "first = 0"),
        ("x = " + "[" * 5000, "nested", "deep"),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_cure(cli, tmp_path, text, key, cure):
    (tmp_path / "bad.toml").write_text(text)
    done = cli("run", "bad.toml")
    assert (done.status, done.out) == (2, "")
    assert all(part in done.err for part in ("bad.toml", key, cure)), done.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_windows_editor_changes_nothing(tmp_path, encoding):
    text = f'title = "Café – jury"\n{GOOD}'.replace("\n", "\r\n")
    (tmp_path / "jury.toml").write_bytes(text.encode(encoding))
    assert abm.load(tmp_path / "jury.toml").to_dict() == abm.load(tomllib.loads(text)).to_dict()


def test_short_utf8_is_never_taken_for_another_encoding(tmp_path):
    (tmp_path / "jury.toml").write_text(f'title = "酣惶爹妨"\n{GOOD}', encoding="utf-8")
    assert abm.load(tmp_path / "jury.toml").title == "酣惶爹妨"


def test_undecodable_bytes_are_refused_and_not_replaced(tmp_path):
    (tmp_path / "jury.toml").write_bytes(b'title = "\x81\xff"\n' + GOOD.encode())
    with pytest.raises(abm.InputError, match="save it as UTF-8"):
        abm.load(tmp_path / "jury.toml")


def test_letter_case_and_hyphens_change_nothing():
    typed = {
        "Rules": ["Log_Odds"],
        "LOSS": {"False-Positive": 2},
        "Members": {"A": {"Accuracy": 1}},
    }
    clean = {
        "rules": ["log-odds"],
        "loss": {"false_positive": 2},
        "members": {"A": {"accuracy": 1}},
    }
    assert abm.load(typed) == abm.load(clean)


def test_dotted_keys():
    rules = ["majority", {"rule": "quorum", "name": "q"}]
    base = abm.load({"rules": rules, "members": {"Dr. A": {"accuracy": [0.6, 0.7]}}})
    changed = base.with_changes({"rules.q.votes": 2, "members.Dr. A.accuracy.2": 0.9})
    assert changed.rules[1].votes == 2
    assert changed.members["Dr. A"].sensor.accuracy == (0.6, 0.9)
    assert base.rules[1].votes is None
    with pytest.raises(abm.InputError, match="did you mean 'novices'"):
        abm.load("experts-and-novices", {"members.novice.count": 1})


@pytest.mark.parametrize("name", abm.scenarios())
def test_a_bundled_scenario_asks_a_question_and_survives_being_written(name):
    assert abm.scenarios()[name].endswith("?")
    first = abm.run(name, trials=40)
    again = abm.run(tomllib.loads(first.scenario.to_toml(resolved=True)))
    assert again.to_dict() == first.to_dict()


shares = st.sampled_from([0, 1e-12, 0.3, 0.5, 0.8, 1 - 1e-12, 1])
sizes = st.sampled_from([0, 1e-6, 0.5, 2, 40, 1e6])
positive = sizes.filter(bool)


def trait(values):
    ends = st.lists(values, min_size=2, max_size=2).map(sorted)
    return (
        values | ends | ends.map(lambda x: {"distribution": "uniform", "low": x[0], "high": x[1]})
    )


def table(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


common = {
    "overconfidence": trait(positive),
    "confidence_noise": st.sampled_from([0.5, 20]),
    "signal_levels": st.integers(1, 3),
}
cohorts = st.one_of(
    table({"accuracy": trait(shares), "count": st.just(2)}, **common),
    table({"sensitivity": trait(shares), "specificity": trait(shares)}, follows_shared_cue=shares),
    table({"sensor": st.just("gaussian"), "d_prime": trait(sizes)}, criterion=sizes, **common),
    table(
        {"sensor": st.just("diffusion"), "drift": trait(sizes), "bound": positive},
        deadline=positive,
        qualities=st.lists(sizes, min_size=1, max_size=3),
        **common,
    ),
)
scenarios = table(
    {
        "members": table({"a": cohorts}, b=cohorts),
        "trials": st.sampled_from([1, 50]),
        "seed": st.just(1),
    },
    world=table(prior=shares, correlation=shares, shared_cue=shares),
    loss=table(false_positive=sizes, false_negative=sizes, true_negative=st.just(-1e9)),
    learning=table(
        {"steps": st.integers(1, 3)},
        feedback=st.sampled_from(["truth", "verdict"]),
        feedback_rate=shares,
        forgetting=shares,
        drift=shares,
    ),
    deliberation=table(update=st.sampled_from(["belief", "weighted-bayes", "majority", "cascade"])),
)
junk = st.recursive(
    st.sampled_from([float("nan"), float("inf"), -1, 0, 70, 10**400, True, "", "x", "0.7"]),
    lambda inner: st.lists(inner, max_size=2) | table(rule=inner, distribution=inner, graph=inner),
    max_leaves=3,
)
KEYS = [
    *("trials", "seed", "title", "rules", "rules.1", "world", "world.prior", "loss.false_negative"),
    *("members", "members.a", "members.a.count", "members.a.accuracy", "members.a.sensor", "sweep"),
    *("members.a.qualities", "learning.steps", "deliberation.network", "deliberation.update"),
]


@settings(max_examples=400)
@given(scenarios, st.just({}) | st.dictionaries(st.sampled_from(KEYS), junk, max_size=1))
def test_any_scenario_gives_finite_figures_or_a_refusal(scenario, damage):
    try:
        result = abm.run(abm.load(scenario, damage))
    except abm.InputError as error:
        assert str(error).startswith("scenario: ")
        return
    least, most = result.scenario.task.loss_range
    slack = 1e-9 * max(abs(least), abs(most))
    for figures in json.loads(to_json(result.to_dict()))["rules"].values():
        low, high = figures["loss_interval"]
        assert (
            least - slack <= low <= figures["loss"] + slack <= high + 2 * slack <= most + 3 * slack
        )
        assert (
            figures["exact_loss"] is None or least - slack <= figures["exact_loss"] <= most + slack
        )
