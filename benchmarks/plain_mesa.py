"""The model as a Mesa user would first write it: one decision a step, in plain Python."""

import math

import mesa


class Voter(mesa.Agent):
    def __init__(self, model, accuracy):
        super().__init__(model)
        self.accuracy = accuracy
        self.weight = math.log(accuracy / (1 - accuracy))
        self.vote = 0

    def step(self):
        model = self.model
        self.vote = model.state if model.random.random() < self.accuracy else -model.state
        model.count += self.vote
        model.weighted += self.weight * self.vote


class PlainGroup(mesa.Model):
    """Scores majority and log-odds by their number of mistakes."""

    def __init__(self, accuracies, prior=0.5, rng=None):
        super().__init__(rng=rng)
        self.prior = prior
        self.mistakes = {"majority": 0.0, "log-odds": 0.0}
        for accuracy in accuracies:
            Voter(self, accuracy)

    def step(self):
        self.state = 1 if self.random.random() < self.prior else -1
        self.count = self.weighted = 0
        self.agents.do("step")
        self.mistakes["majority"] += mistake(self.count * self.state)
        self.mistakes["log-odds"] += mistake(self.weighted * self.state)


def mistake(support):
    return 1.0 if support < 0 else 0.5 if support == 0 else 0.0
