"""What a report's words mean, for a reader who has nothing else."""

import re

RULES = {
    "majority": "One member, one vote.",
    "log-odds": "Each vote counts by the log-odds of its member being right, ln(a / (1 − a)). A "
    "member at chance counts for nothing, and one below chance is turned round.",
    "cost-weighted": "Each vote gets a weight that allows for the prior and the costs as well as "
    "for its member's skill (eq. A.8 of Marshall, Brown & Radford 2017).",
    "linear": "Each vote counts by how far its member's accuracy is above one half.",
    "quorum": "Yes if at least a set number of members say yes. Unless it is given, that number "
    "is the one that loses least.",
    "bayes": "Adds up the evidence in each vote, given its member's sensitivity and specificity, "
    "and gives the answer that is then the cheaper bet under the prior and costs.",
    "confidence": "Adds up each member's confidence in this very decision, and gives the answer "
    "that is then the cheaper bet under the prior and costs.",
    "evidence": "Yes if the members' Bayes factors, multiplied together, reach a threshold: 1, "
    "unless another is given. It takes no account of the prior or costs.",
    "most-confident": "Follows whichever member is surest of its answer in this decision.",
    "best-member": "Follows the one member whose own votes lose least, and ignores the others.",
    "decorrelated": "As confidence, but evidence that the members share is counted only once.",
    "consensus": "The majority of the members' views after they have talked.",
    "race": "Votes arrive one by one, and the first answer to get a set number of them wins: "
    "more than half of the members, unless another is given.",
    "sequential": "Adds up confidence as the members answer, and stops once the odds for either "
    "answer reach a threshold: 10, unless another is given (Wald's sequential test).",
    "recalibrated": "Weighs each vote by its member's record, discounts the sum for errors that "
    "members share, corrects it on the cases with truth, and gives the cheaper bet.",
    "always-yes": "Ignores the votes and says yes.",
    "always-no": "Ignores the votes and says no.",
}

SENSORS = {
    "accuracy": "Votes yes or no, and is right by a set chance",
    "gaussian": "Sees a noisy cue, votes by it, and is surer when it is strong",
    "diffusion": "Gathers noisy evidence over time until it reaches a bound or a deadline",
    "spectrum": "Fits a noisy spectral line to tell a Lorentzian (yes) from a Gaussian (no)",
}

_TERMS = {
    "positive, negative": "A case is positive if the right answer is yes, and negative if it is "
    "no.",
    "loss": "What a decision costs on average, by the costs given. If each mistake costs 1 and "
    "nothing else costs anything, it is the share of wrong decisions.",
    "exact loss": "The loss calculated, with no simulation. ≈ marks one that has a small "
    "numerical error, and – one that cannot be calculated.",
    "trial": "One simulated group, with its own random draws. The same seed gives the same draws.",
    "s.e.": "Standard error: the usual size of an estimate's sampling noise.",
    "95% interval": "A range that holds the true value 95 times in 100.",
    "baseline": "The rule that the others are set against. A difference is a rule's loss minus "
    "the baseline's, on the same decisions.",
    "beyond noise": "Too large for sampling alone to explain.",
    "accuracy": "The share of answers that are right.",
    "power": "The share of positive cases that get a yes.",
    "false alarm": "A yes in a negative case. As a rate, it is the share of negative cases that "
    "get a yes.",
    "PPP": "Positive predictive power: the share of yes answers that are right.",
    "mean time": "How long a rule takes to answer. If members take no time, it is how many of "
    "them are asked.",
    "sensitivity": "A member's chance of saying yes to a positive case.",
    "specificity": "A member's chance of saying no to a negative case.",
    "ROC": "A plot of the share of positives caught against the false-alarm rate. The top left "
    "corner is perfect, and the diagonal is chance.",
    "B, ln B": "The Bayes factor: how many times likelier the data are if the case is positive "
    "than if it is negative. Its natural logarithm, ln B, is the weight of evidence.",
    "prior odds": "The chance of a positive over that of a negative, before any evidence. Odds of "
    "1 are even.",
    "benefit, loss/gain": "What a yes gains on average, if a right one gains 1 and a wrong one "
    "loses the loss/gain ratio.",
    "Jeffreys' categories": "Names for the strength of a Bayes factor: a bare mention up to 3.2, "
    "substantial to 10, strong to 100, and decisive beyond.",
    "Turing": "If ln B is normally distributed, its variance is twice its mean.",
    "Sobol indices": "The share of a figure's variance over the points that a setting explains: "
    "alone (first order), or with its joint effects with the others (total).",
    "prevalence": "The share of cases that are positive.",
    "truth": "A case's right answer, where it is known.",
    "cross-validated": "Scored on held-out cases, which took no part in the fit. The cases are "
    "dealt into parts, and each is held out in turn.",
    "simple choice": "Majority, the best member, always yes or always no.",
    "floor": "A lower limit. The true loss may be several times as large.",
    "Brier score": "The mean squared error of a probability: 0 is perfect, and always saying one "
    "half scores 0.25.",
    "independent members": "How many members who shared no errors would tell as much as these do.",
    "Krippendorff's alpha": "Agreement between members: 1 if it is perfect, and 0 if it is no "
    "more than chance.",
    "unanimous, unresolved": "The share of talks that end with everyone right, with everyone "
    "wrong, or with the members still divided.",
    "life, step": "A group's life is the decisions that it makes together, and each is one step.",
}
_SIGNS = {
    "positive, negative": "positive|negative|prior",
    "loss": r"loss|\blose",
    "exact loss": "exact",
    "s.e.": r"s\.e\.",
    "95% interval": "95%",
    "baseline": "baseline(?! of)",
    "beyond noise": "(beyond|within|be) noise",
    "false alarm": "false.alarm",
    "B, ln B": r"\bB\b",
    "benefit, loss/gain": "benefit",
    "Jeffreys' categories": "Jeffreys|decisive",
    "Sobol indices": "Sobol ind",
    "cross-validated": "cross-validated|held-out",
    "Brier score": "Brier",
    "independent members": "independent ones",
    "Krippendorff's alpha": "Krippendorff",
    "unanimous, unresolved": "unanimous",
    "life, step": r"\blife\b|\bsteps?\b",
}
"""The pattern that shows a term to be in use, where it is not the term itself."""


def used_in(text: str) -> dict[str, str]:
    """The terms that a text uses, with their meanings, in alphabetical order."""
    used = [term for term in _TERMS if re.search(_SIGNS.get(term, term), text)]
    return {term: _TERMS[term] for term in sorted(used, key=str.lower)}
