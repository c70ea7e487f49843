"""Learning and deliberation against plain Mesa models of the same process, on one core.

Ours are whole runs of the bundled `learning-weights` and `network-consensus`. The plain models
draw the same traits and score the same rules. The plain network model takes its graphs from
NetworkX and uses each for as many groups as we do, so both buy the same precision per trial.
"""

import math

import mesa
import networkx as nx
import numpy as np

import abm
from benchmarks.harness import in_turns, race
from benchmarks.plain_mesa import mistake


def draw_accuracy(random, mean, sd):
    while not 0.5 < (accuracy := random.gauss(mean, sd)) < 1:
        pass
    return accuracy


class Learner(mesa.Agent):
    def start(self):
        self.accuracy = draw_accuracy(self.random, 0.6, 0.12)
        self.known = math.log(self.accuracy / (1 - self.accuracy))
        self.right, self.wrong = 2, 1

    def step(self):
        model = self.model
        vote = model.state if model.random.random() < self.accuracy else -model.state
        model.count += vote
        model.learned += vote * math.log(self.right / self.wrong)
        model.known += vote * self.known
        if vote == model.state:
            self.right += 1
        else:
            self.wrong += 1


class PlainLearning(mesa.Model):
    def __init__(self):
        super().__init__(rng=1)
        Learner.create_agents(self, 11)
        self.curves = [[0.0] * 100 for _ in range(3)]

    def step(self):
        """The whole life of one group."""
        self.agents.do("start")
        for age in range(100):
            self.state = 1 if self.random.random() < 0.5 else -1
            self.count = self.learned = self.known = 0
            self.agents.do("step")
            for curve, total in zip(
                self.curves, (self.count, self.learned, self.known), strict=True
            ):
                curve[age] += mistake(total * self.state)

    def loss(self):
        return np.mean(self.curves[1]) / self.steps


class Talker(mesa.Agent):
    def start(self):
        accuracy = draw_accuracy(self.random, 0.5, 0.15)
        self.vote = self.model.state if self.random.random() < accuracy else -self.model.state
        self.y = self.vote * math.log(accuracy / (1 - accuracy))

    def step(self):
        self.heard = (self.y + sum([each.y for each in self.neighbours])) / (
            1 + len(self.neighbours)
        )

    def advance(self):
        self.y = self.heard


class PlainNetwork(mesa.Model):
    def __init__(self, reuse):
        super().__init__(rng=1)
        self.members = list(Talker.create_agents(self, 50))
        self.reuse, self.mistakes = reuse, np.zeros(3)

    def rewire(self):
        radius = math.sqrt(5 / (math.pi * 50))
        while not nx.is_connected(graph := nx.random_geometric_graph(50, radius, seed=self.random)):
            pass
        for node, member in enumerate(self.members):
            member.neighbours = [self.members[other] for other in graph[node]]

    def step(self):
        """One group's decision, with all its rounds."""
        if (self.steps - 1) % self.reuse == 0:
            self.rewire()
        self.state = 1 if self.random.random() < 0.5 else -1
        self.agents.do("start")
        totals = [sum(x.vote for x in self.members), sum(x.y for x in self.members)]
        for _ in range(100):
            if sum([member.y > 0 for member in self.members]) in (0, 50):
                break
            self.agents.do("step")
            self.agents.do("advance")
        totals.append(sum(member.y > 0 for member in self.members) - 25)
        self.mistakes += [mistake(total * self.state) for total in totals]

    def loss(self):
        return self.mistakes[2] / self.steps


def compare(work, name, rule, plain, trials, target):
    scenario = abm.load(name, {"trials": 50_000})
    ours, theirs = in_turns(
        (lambda: abm.run(scenario, workers=1).to_dict(), scenario.trials),
        (lambda: [plain.step() for _ in range(trials)], trials),
    )
    np.testing.assert_allclose(plain.loss(), abm.run(name).rules[rule]["loss"], atol=0.015)
    return race(work, "plain Mesa", ours, theirs, target)


def measure(options):
    work = "a group of 11 learning for 100 steps"
    yield compare(work, "learning-weights", "log-odds", PlainLearning(), 1000, "100×")
    plain = PlainNetwork(abm.load("network-consensus").deliberation.graph_reuse(50_000))
    yield compare("consensus of 50 on a graph", "network-consensus", "consensus", plain, 640, "50×")
