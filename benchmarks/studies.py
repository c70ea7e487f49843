"""Time, turns and kinds of case against plain Mesa models of the same process, on one core.

Ours is a whole `abm.run` with its intervals and exact loss. Each plain model steps all its agents,
scores the same rules, and must agree with ours. Its diffusion takes steps of 0.01.
"""

import math

import mesa
import numpy as np

import abm
from benchmarks.harness import in_turns, race
from benchmarks.plain_mesa import mistake

MEMBERS, WEIGHT = 21, math.log(0.7 / 0.3)


class Plain(mesa.Model):
    """A subclass gives its `member` class, and its last rule's support for the truth."""

    def __init__(self):
        super().__init__(rng=1)
        self.member.create_agents(self, MEMBERS)
        self.mistakes = self.mistakes_by_majority = self.time = 0.0

    def step(self):
        self.state = 1 if self.random.random() < 0.5 else -1
        self.mistakes += mistake(self.decide() * self.state)
        self.mistakes_by_majority += mistake(sum(x.vote for x in self.agents) * self.state)


class Voter(mesa.Agent):
    def step(self, accuracy=0.7):
        self.vote = self.model.state if self.random.random() < accuracy else -self.model.state


class Asking(Plain):
    member = Voter

    def decide(self):
        self.agents.do("step")
        total = 0.0
        for agent in self.agents:
            total += WEIGHT * agent.vote
            self.time += 1
            if abs(total) >= math.log(10):
                break
        return total


class Gatherer(mesa.Agent):
    def step(self):
        x, self.time, gauss, drift = 0.0, 0.0, self.random.gauss, 0.005 * self.model.state
        while abs(x) < 1 - 0.05826:  # moved in, to undo the bias of the steps
            x, self.time = x + gauss(drift, 0.1), self.time + 0.01
        self.vote = 1 if x > 0 else -1


class Racing(Plain):
    member = Gatherer

    def decide(self):
        self.agents.do("step")
        votes = {1: 0, -1: 0}
        for agent in sorted(self.agents, key=lambda agent: agent.time):
            votes[agent.vote] += 1
            if votes[agent.vote] == 3:
                break
        self.time += agent.time
        return agent.vote


class HardCases(Plain):
    member = Voter

    def __init__(self):
        super().__init__()
        self.by_kind = {True: [0, 0.0], False: [0, 0.0]}

    def decide(self):
        hard = self.random.random() < 0.4
        self.agents.do("step", 0.4 if hard else 0.8)
        total = sum(agent.vote for agent in self.agents)
        self.by_kind[hard][0] += 1
        self.by_kind[hard][1] += mistake(total * self.state)
        return total


class Herder(Voter):
    def step(self):
        super().step()
        model = self.model
        if abs(model.public) > WEIGHT + 1e-9:
            model.said += 1 if model.public > 0 else -1
        else:
            model.said += self.vote
            model.public += WEIGHT * self.vote


class GradedHerder(mesa.Agent):
    def step(self):
        model = self.model
        llr = self.random.gauss(model.state / 2, 1)
        self.vote, side = (1 if llr > 0 else -1), (1 if llr + model.public > 0 else -1)
        yes, no = (math.erfc(-side * (model.public + x) / 2**0.5) for x in (0.5, -0.5))
        model.said += side
        model.public += math.log(yes / no)


class Follower(Voter):
    def step(self):
        super().step()
        model = self.model
        model.said += self.vote if abs(model.said) < 3 else 1 if model.said > 0 else -1


class Follow(abm.Update):
    kind = "follow"
    orders = ("in-turn",)

    def view(self, own, heard):
        lead = heard.yes - heard.no
        return np.where(np.abs(lead) < 3, own, lead)


def in_turn(agent):
    class InTurn(Plain):
        member = agent

        def decide(self):
            self.public = self.said = 0
            self.agents.shuffle_do("step")
            return self.said

    return InTurn


def scenario(*rules, tables=None, **cohort):
    members = {"all": {"count": MEMBERS, **(cohort or {"accuracy": 0.7})}}
    return {"seed": 1, "rules": ["majority", *rules], "members": members} | (tables or {})


HERDING = {"deliberation": {"update": "herding"}}
HARD = {"cases": {"hard": {"share": 0.4, "members": {"all": {"accuracy": 0.4}}}}}
WORK = {
    "`sequential`": (scenario("sequential"), Asking),
    "`race` of diffusion members": (
        scenario({"rule": "race", "votes": 3}, sensor="diffusion", drift=0.5, bound=1),
        Racing,
    ),
    "hard cases": (scenario(tables=HARD, accuracy=0.8), HardCases),
    "`herding`": (scenario(tables=HERDING), in_turn(Herder)),
    "`herding` of `gaussian` members": (
        scenario(tables=HERDING, sensor="gaussian", d_prime=1),
        in_turn(GradedHerder),
    ),
    "a user's update, in turn": (
        scenario(tables={"deliberation": {"update": "follow"}}),
        in_turn(Follower),
    ),
}


def compare(work, setup, plain):
    trials, steps, found = 2**21, 1000 if isinstance(plain, Racing) else 10_000, []
    ours, theirs = in_turns(
        (lambda: found.append(abm.run(setup, trials=trials, workers=1).rules), trials),
        (lambda: [plain.step() for _ in range(steps)], steps),
    )
    loss = list(found[0].values())[-1]["loss"]
    np.testing.assert_allclose(plain.mistakes / plain.steps, loss, atol=2 / plain.steps**0.5)
    return race(f"{work}, {MEMBERS} members", "plain Mesa", ours, theirs, "100×")


def measure(options):
    for work, (setup, plain) in WORK.items():
        yield compare(work, setup, plain())
