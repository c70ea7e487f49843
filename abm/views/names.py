"""Keys and users' names as a reader should see them: in words, and wrapped to fit."""

from textwrap import fill
from unicodedata import east_asian_width

from abm.config.settings import as_key
from abm.views.page import printable

_KEYS = {
    "world.prior": "prior chance of a positive",
    "world.correlation": "correlation of members' noise",
    "world.shared_cue": "accuracy of the shared cue",
    "loss.false_positive": "cost of a false alarm",
    "loss.false_negative": "cost of a miss",
    "loss.true_positive": "cost of a right yes",
    "loss.true_negative": "cost of a right no",
    "loss.time": "cost of a unit of time",
    "learning.steps": "steps of learning",
    "deliberation.rounds": "rounds of talk",
    "deliberation.network.graph": "network",
    "deliberation.network.degree": "neighbours of a member",
}
_WORDS = {
    "d_prime": "d′",
    "snr": "signal-to-noise ratio",
    "follows_shared_cue": "reliance on the shared cue",
    "drift_sd": "spread of drift",
    "non_decision_time": "non-decision time",
}
_OF_A_DISTRIBUTION = {
    "mean": "mean {}",
    "sd": "spread (sd) of {}",
    "low": "lowest {}",
    "high": "highest {}",
    "mu": "mean log {}",
    "sigma": "spread (sd) of log {}",
    "a": "shape a of {}",
    "b": "shape b of {}",
    "distribution": "distribution of {}",
}


def word(key: str) -> str:
    """One key of a table."""
    return _WORDS.get(as_key(key), key.replace("_", " "))


def key_in_words(key: str) -> str:
    """Such as `accuracy of novices` for members.novices.accuracy."""
    if as_key(key) in _KEYS:
        return _KEYS[as_key(key)]
    table, *rest = key.split(".")
    table = as_key(table)
    if table == "members" and rest:
        return _of_members(rest)
    if table == "cases" and rest[1:]:
        if "members" in rest[1:-1]:
            place = rest.index("members", 1)
            return f"{_of_members(rest[place + 1 :])} in {'.'.join(rest[:place])} cases"
        return f"{word(rest[-1])} of {'.'.join(rest[:-1])} cases"
    if table == "rules" and rest[1:]:
        return f"{word(rest[-1])} of rule {'.'.join(rest[:-1])}"
    if table == "world" and rest:
        return word(rest[-1])
    return " ".join(map(word, [table, *rest]))


def _of_members(parts: list[str]) -> str:
    """From a cohort's name, which may hold dots, and the keys below it."""
    *name, last = parts
    name = [name[0].replace("_", " "), *name[1:]] if name else []
    if not name:
        return f"make-up of {last}"
    if as_key(last) == "count":
        return f"{'number' if name[-1].endswith('s') else 'size'} of {'.'.join(name)}"
    if name[1:] and last.isdigit():
        return f"{word(name[-1])} of member {last} of {'.'.join(name[:-1])}"
    if name[1:] and as_key(last) in _OF_A_DISTRIBUTION:
        trait = _OF_A_DISTRIBUTION[as_key(last)].format(word(name[-1]))
        return f"{trait} of {'.'.join(name[:-1])}"
    return f"{word(last)} of {'.'.join(name)}"


def inches(text: str, size: float = 10) -> float:
    """About how wide the widest line of a plot's text is, in a font of so many points."""

    def ems(letter: str) -> float:
        if east_asian_width(letter) in "WF" or letter in "mwMW@%…":
            return 1.0
        return 0.36 if letter in " .,:;'ijlft()-" else 0.72 if letter.isupper() else 0.63

    return max(sum(map(ems, line)) for line in text.split("\n")) * size / 72


def wrapped(text: str, width: float, size: float = 10) -> str:
    """On as many lines as it takes to fit so many inches."""
    lines = []
    for line in map(printable, text.split("\n")):
        letters, fitted = int(len(line) * width / (inches(line, size) or 1)), line
        while inches(fitted, size) > width and letters > 0:
            fitted = fill(line, letters)
            letters -= 1
        lines.append(fitted)
    return "\n".join(lines)
