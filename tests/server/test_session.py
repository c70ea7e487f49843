import gc
import io
import json
import weakref
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pydantic import Field

import abm
from abm.scenario.loading import parse


def test_a_jump_finds_the_losses_worked_out_by_hand(tab):
    live = tab().do("step").do("jump").live
    assert live.decisions == 100_002
    # Log-odds errs if both experts do, or if they split and most novices err.
    by_hand = {"majority": 0.12304, "log-odds": 0.01 + 0.18 * 0.352, "best-member": 0.1}
    for rule, loss in by_hand.items():
        figures = live.stats["rules"][rule]
        assert figures["exact_loss"] == pytest.approx(loss)
        assert abs(figures["loss"] - loss) < 4 * figures["loss_se"]


def test_a_second_jump_makes_new_decisions(tab):
    page = tab().do("jump")
    blocks = page.live._next_jump_block
    assert page.do("jump").live.decisions == 200_001
    assert page.live._next_jump_block > blocks > 0


def test_stop_keeps_what_a_jump_had_done(tab, monkeypatch):
    monkeypatch.setattr("abm.server.session._PATIENCE", 1e-4)
    page = tab()
    page.session.act({"do": "jump"})
    assert page.session.form()["working"]
    assert 1 < page.do("stop").live.decisions < 100_000


def test_reset_replays_the_seed_and_another_seed_does_not(tab):
    page = tab().do("view", name="So far")
    first = page.do("jump").view
    assert page.do("reset").live.decisions == 1
    assert page.do("jump").view == first
    assert page.set("seed", "2").do("jump").view != first


def test_a_change_takes_effect_at_once_and_restarts_the_tallies(tab):
    page = tab().do("jump").set("members.novices.count", "0")
    assert page.live.decisions == 1 and len(page.live.model.agents) == 2
    assert page.live.exact["majority"].loss == pytest.approx(0.1)


def test_replaced_models_are_freed_and_play_keeps_no_record_of_steps(tab):
    page = tab()
    old = weakref.ref(page.live.model)
    page.set("world.prior", "0.3")
    for _ in range(300):
        page.live.step()
    gc.collect()
    assert old() is None
    assert len(page.live.history) < 100 and not page.live.model.datacollector.model_vars


def test_next_disagreement_stops_at_one_or_says_that_there_is_none(tab):
    page = tab().do("disagree")
    assert "The rules disagree" in page.view
    assert page.live.decision.verdicts["majority"] != page.live.decision.verdicts["log-odds"]
    page = tab("condorcet-jury", {"rules": "majority"})
    assert "No rule went against" in page.do("disagree").message
    assert not page.do("step").message


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("world.prior", "70", "for 70% write 0.7"),
        ("world.prior", "0,7", "with a point"),
        ("world.prior", "nan", "world.prior"),
        ("members.experts.count", "2.5", "members.experts.count"),
        ("members.experts.count", "900000", "use `abm run`"),
        ("loss.false_negative", "-1", "costs less than being right"),
        ("seed", "-1", "seed"),
    ],
)
def test_a_bad_setting_gives_a_message_and_loses_nothing(tab, key, value, words):
    page = tab().do("step")
    before = page.scenario, page.view
    assert words in page.set(key, value).message
    assert (page.scenario, page.view) == before
    assert page.do("step").live.decisions == 3 and words in page.message
    assert words in page.do("download", what="csv").message
    assert not page.set("world.prior", "0.4").message


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "members: is missing"),
        (bytes(range(256)), "mine.toml"),
        (b"#" * (2**21 + 1), "limit of 2 MB"),
        (b"[members.a]\ncount = 1_000_000\naccuracy = 0.6", "at most 100,000"),
        (b"[members.a]\ncount = 9000\naccuracy = 0.6\n[deliberation]", "edges"),
        (b"[members.a]\ncount = 500\naccuracy = 0.6\n[deliberation]\nrounds = 999999", "rounds"),
        (b"[members.a]\naccuracy = 0.6\n[deliberation]\nnetwork.edges = 'x.csv'", "not a file"),
    ],
    ids=lambda each: str(each[:12]),
)
def test_a_bad_upload_gives_a_message(tab, data, words):
    page = tab().upload(data)
    assert words in page.message and page.scenario.source == "experts-and-novices"


def test_only_bundled_names_can_be_chosen(tab, tmp_path):
    (path := tmp_path / "private.toml").write_text("[members.a]\naccuracy = 0.6")
    assert "not a bundled scenario" in tab().do("pick", name=str(path)).message


def test_downloads_hold_the_scenario_and_the_results(tab, cli, tmp_path):
    page = tab().upload("[members.a]\naccuracy = [0.9, 0.6, 0.6]".encode("utf-16"))
    name, text = page.set("world.prior", "0.2").do("download", what="toml").reply["file"]
    (tmp_path / name).write_text(text)
    ran = json.loads(cli("run", name, "--json", "--trials=10").out)
    shown = json.loads(page.do("jump").do("download", what="json").reply["file"][1])
    table = pd.read_csv(io.StringIO(page.do("download", what="csv").reply["file"][1]))
    assert ran["seed"] == shown["seed"] and shown["trials"] == 100_001
    for row in table.itertuples():
        assert row.loss == pytest.approx(shown["rules"][row.rule]["loss"])
        assert row.exact_loss == pytest.approx(ran["rules"][row.rule]["exact_loss"])
        assert row.hits + row.misses + row.false_alarms + row.right_rejections == row.decisions
        assert (row.misses + row.false_alarms) / 100_001 == pytest.approx(row.loss)
        assert row.hits + row.misses == pytest.approx(20_000, abs=4 * 16_000**0.5)
        assert row.misses == shown["rules"][row.rule]["misses"]


def test_a_plug_in_sensor_gets_controls(tab):
    class Sniffer(abm.Sensor):
        kind = "page-sniffer"
        keenness: abm.Probability = Field(description="How good its nose is.")
        sniffs: int = Field(default=2, ge=1, le=9)

        def skill(self, task):
            return abm.Skill(self.keenness, self.keenness)

        def sense(self, world, rng):
            if self.sniffs == 9:
                raise RuntimeError("sneezed")
            vote = world.flip(rng, self.keenness, 1 - self.keenness)
            return abm.Opinion(vote, self.skill(world.task).llr(vote))

    page = tab().set("members.experts.sensor", "page-sniffer")
    keenness, sniffs = (page.controls[f"members.experts.{x}"] for x in ("keenness", "sniffs"))
    assert (keenness["low"], keenness["high"], keenness["help"]) == (0, 1, "How good its nose is.")
    assert (sniffs["kind"], sniffs["low"], sniffs["high"]) == ("whole", 1, 9)
    assert page.set("members.experts.keenness", "0.8").live.decision.accuracy[0] == 0.8
    assert "sneezed" in page.set("members.experts.sniffs", "9").message
    assert page.scenario.members["experts"].sensor.sniffs == 2


def test_every_choice_and_switch_gives_a_scenario_that_can_be_saved(tab):
    page = tab(changes={"members.novices.accuracy": [0.6, 0.7, 0.55]})
    moves = [
        *(("members.experts.sensor", x) for x in ("gaussian", "diffusion", "spectrum", "accuracy")),
        ("members.experts.sensitivity", "0.8"),
        ("members.experts.accuracy", "0.9"),
        ("members.novices.accuracy.2", "0.65"),
        ("members.novices.count", "4"),
        ("cohort", True),
        ("rule:quorum", True),
        ("rules.quorum.votes", "2"),
        ("rule:majority", False),
        ("world.correlation", "0.2"),
        ("world.shared_cue", "0.7"),
        ("members.novices.follows_shared_cue", "0.5"),
        ("world.shared_cue", ""),
        ("members.novices.overconfidence", "3"),
        ("learning", True),
        ("learning.feedback", "verdict"),
        ("deliberation", True),
        *(("deliberation.network.graph", x) for x in ("small-world", "ring", "complete")),
        ("deliberation", False),
        ("learning", False),
    ]
    for key, value in moves:
        before = page.scenario.to_toml()
        assert not page.set(key, value).message, key
        assert before != parse(page.scenario.to_toml(), "saved").to_toml(), key
    assert page.scenario.members["novices"].sensor.accuracy == (0.6, 0.65, 0.55, 0.6)


def test_a_trait_can_be_drawn_or_listed(tab):
    page, key = tab(), "members.novices.accuracy"
    page.set(f"{key}.form", "drawn")
    for kind in ("uniform", "beta", "lognormal", "normal"):
        assert (
            page.set(f"{key}.distribution", kind).controls[f"{key}.distribution"]["value"] == kind
        )
    listed = page.set(f"{key}.form", "one each").scenario.members["novices"].sensor
    assert len(set(listed.accuracy)) == 3 and np.allclose(listed.accuracy, 0.6, atol=0.1)
    assert page.set(f"{key}.form", "same for all").scenario.sizes["novices"] == 3


def test_a_slider_keeps_its_ends_while_it_is_dragged(tab):
    page, key = tab(), "members.novices.count"
    end = page.controls[key]["high"]
    assert page.set(key, str(end)).controls[key]["high"] == end
    assert page.set(key, "400").controls[key]["high"] >= 400


@pytest.mark.parametrize("name", ["turing", "cascades", "unequal-costs", "one-observer"])
def test_a_slider_starts_on_a_round_number(tab, name):
    for control in tab(name).controls.values():
        if control["low"] is not None:
            assert Decimal(repr(control["low"])) % Decimal(repr(control["step"])) == 0


def test_a_ring_is_offered_only_even_degrees(tab):
    page = tab(changes={"deliberation.network": "ring"})
    degree = page.controls["deliberation.network.degree"]
    assert (degree["low"], degree["step"]) == (2, 2)


def test_a_slow_exact_loss_waits_for_a_jump(tab):
    changes = {"world.correlation": 0.3, "members.jurors.count": 21, "rules": "majority"}
    page = tab("condorcet-jury", changes).do("view", name="So far")
    assert "Jump ahead for exact values" in page.view
    figures = page.do("jump").live.stats["rules"]["majority"]
    assert abs(figures["loss"] - figures["exact_loss"]) < 4 * figures["loss_se"]
