"""Every sensor with every interaction, and every bundled sweep. There is no rival.

A cell is the time of a whole `abm.run` on one core, with the default rules and exact loss, for each
member in each decision. Its trials are chosen to take about a second, but are at least 1,000.
"""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import abm
from benchmarks.harness import Row, command, duration, seconds

SENSORS = {
    "accuracy": {"accuracy": 0.6},
    "drawn accuracy": {"accuracy": {"distribution": "beta", "a": 6, "b": 4}},
    "gaussian": {"sensor": "gaussian", "d_prime": 0.5},
    "diffusion": {"sensor": "diffusion", "drift": 0.3, "bound": 1, "qualities": [0.2, 1, 2.5]},
    "spectrum": {"sensor": "spectrum"},
}
RING = {"graph": "small-world", "degree": 4}
INTERACTIONS = {
    "none": {},
    "correlation": {"world.correlation": 0.3},
    "shared cue": {"world.shared_cue": 0.7, "members.all.follows_shared_cue": 0.2},
    "shared quality": {"world.shared_quality": True},
    "misreporting": {"members.all.confidence_noise": 0.5, "members.all.signal_levels": 3},
    "learning": {"learning.steps": 10},
    "talk": {"deliberation": {"update": "belief", "rounds": 10, "network": RING}},
    "cascade": {"deliberation": {"update": "cascade", "network": RING}},
}


def cell(sensor: str, interaction: str, members: int) -> float | None:
    table = {"seed": 1, "members": {"all": SENSORS[sensor] | {"count": members}}}
    try:
        scenario = abm.load(table, INTERACTIONS[interaction])
    except abm.InputError:
        return None

    def taken(trials: int) -> float:
        return seconds(lambda: abm.run(scenario, trials=trials, workers=1).to_dict(), 1)

    taken(10)
    trials = 1000
    while (time := taken(trials)) < 0.8:
        trials = int(trials * min(1.2 / time, 20))
    return time / (trials * members * scenario.steps)


def measure(options: object) -> Iterator[Row]:
    for sensor in SENSORS:
        for interaction in INTERACTIONS:
            for members in (5, 1000):
                if time := cell(sensor, interaction, members):
                    work = f"{sensor}, {interaction}, {members:,} members"
                    yield Row(work, "–", duration(time), "–", None, "")
    for name in abm.scenarios():
        if abm.load(name).sweep:
            with TemporaryDirectory() as folder:
                time = command("abm", "sweep", name, "--out", f"{folder}/out")[0]
            yield Row(f"`abm sweep {name}`", "–", duration(time), "–", None, "")
