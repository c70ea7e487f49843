"""The words and tables of `abm fit`: in brief for a terminal, and in full for a report."""

from typing import Any

from abm.config.errors import counted, in_words, shortened, some
from abm.views import spending, terms
from abm.views.page import Aside, Heading, Page, Part, Plot, Table, Terms, interval, number

Data = dict[str, Any]
_RATES = ("sensitivity", "specificity")
_BASES = {
    "cross-validation": "cross-validated",
    "reweighted": "corrected for which cases were checked",
    "model": "the model's own estimate",
}
_FLAGS = {
    "below chance": "These do worse than a coin, so check that they understood the task or that "
    "their labels are not swapped. Majority counts such votes like any other",
    "always yes": "These never say no, so their votes tell little",
    "always no": "These never say yes, so their votes tell little",
    "copy": "These repeat another member, so they add little and would sway a majority",
}
_IN_A_TERMINAL, _IN_A_REPORT, _MOST_NAMED = 20, 500, 60
_SHRINKAGE = (
    "Sensitivity and specificity are shrunk towards the panel's, since a short record is partly "
    "luck. “Right on” is the observed score."
)


def named(rule: str, stats: Data) -> str:
    """A rule, with its quorum if it has one."""
    return f"{rule} (≥{stats['votes']} of {stats['of']})" if "votes" in stats else rule


def basis(data: Data) -> str:
    """What the losses rest on."""
    return _BASES[data["basis"]]


def page(data: Data) -> Page:
    """The result in brief."""
    members, loss = data["panel"], data["loss"]
    shown = _flagged_first(members)[:_IN_A_TERMINAL] if members[_IN_A_TERMINAL:] else members
    parts: list[Part] = [
        _counts(data),
        *data["notes"],
        f"A false positive costs {loss['false_positive']:g} and a false negative "
        f"{loss['false_negative']:g}. {_prevalence(data)}",
        _members(shown),
        *_left_out(members, len(shown)),
        _SHRINKAGE,
        *_best(data),
        *_labels(data["labels"]),
        *_sharing(data),
        *spending.keeping(data, basis(data), _IN_A_TERMINAL),
        *_ranking(data),
        *_brier(data),
        *spending.checking(data, _IN_A_TERMINAL),
    ]
    return Page("Fitted panel", parts, data["conclusion"])


def report(data: Data, origin: str, costs: str) -> Page:
    """What to do and whom to look at, and then the grounds."""
    members = _flagged_first(data["panel"])[:_IN_A_REPORT]
    flagged = [each for each in members if each["flag"]]
    others = members[len(flagged) :]
    parts: list[Part] = [
        Heading("What to do"),
        Terms(_advice(data)),
        "To decide new cases, run “abm decide panel.json NEW-VOTES.csv” in this report's folder.",
        *spending.checking(data, _MOST_NAMED),
        Heading("Whom to look at"),
        *_best(data),
        *_flags(data["panel"]),
        Heading("The panel and its task"),
        f"Members answered yes or no about each case. {origin} {_counts(data)}",
        f"{costs} {_prevalence(data)}",
        *data["notes"],
        Heading("How the rules compare"),
        *_ranking(data),
        Plot("ranking"),
        Heading("Whom to keep"),
        *spending.keeping(data, basis(data), _MOST_NAMED),
        Plot("keeping"),
        Heading("What to refer to an expert"),
        Plot("referral"),
        Heading("How far the probabilities can be believed"),
        *_brier(data),
        Plot("reliability"),
        Plot("confidence"),
        *_labels(data["labels"]),
        Heading("Errors that members share"),
        " ".join(_sharing(data)),
        Plot("group-size"),
        Heading("The members"),
        Plot("members"),
        Aside(_SHRINKAGE + _scored_on(data)),
        *([_members(flagged, "The flagged members.")] if flagged else []),
        *([_members(others, "The members with no flag, busiest first.")] if others else []),
        *_left_out(data["panel"], len(members)),
        Heading("The rules"),
        Terms({rule: terms.RULES[rule] for rule in data["rules"]}),
    ]
    return Page("Fitted panel", parts, data["conclusion"])


def _advice(data: Data) -> dict[str, str]:
    rule = data["recommended"]
    advice = {f"Use {rule}": terms.RULES[rule]}
    if data.get("kept"):
        advice = {"Ask only": f"{in_words(data['kept'])}."} | advice
    elif "kept" in data:
        advice = {"Ask nobody": "Give every case the answer that the prevalence and costs favour."}
    if referral := data.get("referral"):
        advice["Refer"] = (
            f"Send about {referral['share']:.1%} of cases to the expert: those that “abm decide” "
            "marks in its column “refer”."
        )
    return advice


def _counts(data: Data) -> str:
    return (
        f"Votes: {data['votes']:,}. Members: {data['members']:,}. Cases: {data['cases']:,}, "
        f"of which {data['cases_with_truth']:,} with truth."
    )


def _prevalence(data: Data) -> str:
    found = f"{data['prevalence']:.3g} ({interval(data['prevalence_interval'], 3)})"
    if data["basis"] == "model":
        found += " by the model's own estimate"
    if data["prior"] == data["prevalence"]:
        return f"The prevalence is {found}, from this table."
    return f"The prevalence is {data['prior']:.3g}, as given; this table's is {found}."


def _score(member: Data) -> str:
    """How often it was right, on the cases with truth."""
    right = member["right_on_positives"] + member["right_on_negatives"]
    cases = member["positives"] + member["negatives"]
    return f"{right:,} of {cases:,}" if cases else "–"


def _scored(member: Data) -> str:
    score = _score(member)
    return member["member"] + ("" if score == "–" else f" (right on {score})")


def _scored_on(data: Data) -> str:
    if not data["cases_with_truth"]:
        return " With no truth there is no observed score, and the estimates rest on agreement."
    said = " That score is on the cases with truth; members.csv splits it by class."
    if data["basis"] == "reweighted":
        said += " Those cases are unlike the others, which the estimates allow for."
    return said


def _best(data: Data) -> list[str]:
    best = [each for each in data["panel"] if each["member"] in data["best_members"]]
    if not best:
        return []
    who = "The best member" + (" of those kept" if "kept" in data else "")
    said = f"{who}, whose own votes would lose least, is {_scored(best[0])}"
    if best[1:]:
        said += f", level with {some([each['member'] for each in best[1:]])}"
    said += "."
    if best[0]["votes"] < data["cases"]:
        said += " Where it is absent, best-member follows the best of those present."
    return [said]


def _flags(members: list[Data]) -> list[str]:
    said = []
    for flag, meaning in _FLAGS.items():
        found = [each for each in _flagged_first(members) if each["flag"] == flag]
        names = [_scored(x) if flag == "below chance" else x["member"] for x in found[:_MOST_NAMED]]
        if found[_MOST_NAMED:]:
            names.append(f"{len(found) - _MOST_NAMED:,} more")
        if found:
            heading = f"{flag.capitalize()}, {counted(len(found), 'member')}"
            said.append(f"{heading}. {meaning}: {in_words(names)}.")
    return said or [
        "No member is flagged: none is clearly worse than a coin, always gives the same answer, "
        "or copies another."
    ]


def _flagged_first(members: list[Data]) -> list[Data]:
    order = [*_FLAGS, ""]
    return sorted(members, key=lambda each: (order.index(each["flag"]), -each["votes"]))


def _members(members: list[Data], caption: str = "") -> Table:
    names = shortened([each["member"] for each in members], 60)
    rows = [
        [
            name,
            f"{each['votes']:,}",
            _score(each),
            *(f"{each[x]:.2f} ({each[x + '_low']:.2f} to {each[x + '_high']:.2f})" for x in _RATES),
            each["flag"],
        ]
        for name, each in zip(names, members, strict=True)
    ]
    columns = ["member", "votes", "right on", *(f"{rate} (95%)" for rate in _RATES), "flag"]
    return Table(columns, rows, caption)


def _left_out(members: list[Data], shown: int) -> list[str]:
    if shown == len(members):
        return []
    which = (
        f"the flagged ({sum(bool(each['flag']) for each in members):,} in all), then the busiest"
    )
    return [f"These are {shown} members: {which}. members.csv has every one."]


def _ranking(data: Data) -> list[str | Table]:
    kept = " of the members kept" if "kept" in data else ""
    return [f"Loss per case{kept}, {basis(data)}:", _rules(data)]


def _brier(data: Data) -> list[str]:
    scores = [f"{rule} {number(each['brier'], 3)}" for rule, each in data["reliability"].items()]
    where = " on the checked cases" if data["basis"] == "reweighted" else ""
    return [f"Brier score of the probabilities{where}: {', '.join(scores)}."] if scores else []


def _labels(labels: list[Data]) -> list[str | Table]:
    votes = {1: "yes", 0: "neither", -1: "no"}
    rows = [
        [x["label"], votes[x["vote"]], f"{x['count']:,}", f"{x['weight']:+.2f}"]
        for x in sorted(labels, key=lambda each: -each["weight"])
    ]
    table = Table(["label", "vote", "times given", "mean weight towards yes"], rows)
    return ["What each label is worth under recalibrated:", table] if rows else []


def _sharing(data: Data) -> list[str]:
    if data["correlation"] is None:
        return ["No two members' errors could be compared, so their correlation is unknown."]
    low, high = data["correlation_interval"]
    said = [f"Members' errors correlate by {data['correlation']:.2f} ({low:.2f} to {high:.2f})."]
    if data["against"] != "truth":
        said[0] += " That is against the inferred truth, which hides errors that most share."
    for last in data["group_sizes"][1:][-1:]:
        said.append(
            f"A majority of {last['members']} is right on {last['observed_accuracy']:.1%} of "
            f"cases; independent members would be on {last['independent_accuracy']:.1%}."
        )
    said.append(f"A case's voters are worth {data['independent_members']:.1f} independent ones.")
    if data["krippendorff_alpha"] is not None:
        said.append(f"Krippendorff's alpha for yes and no is {data['krippendorff_alpha']:.3f}.")
    return said


def _rules(data: Data) -> Table:
    if data["basis"] == "model":  # whose intervals have no useful upper end
        floors = [
            [named(x, y), number(y["loss"], 3), f"{y['accuracy']:.3f}"]
            for x, y in data["rules"].items()
        ]
        return Table(["rule", "loss, if no errors are shared", "accuracy"], floors)
    rows = []
    for rule, each in data["rules"].items():
        low, high = each["difference_interval"]
        gap = f"{each['difference']:+.3g} ({low:+.2g} to {high:+.2g})"
        rows.append(
            [
                named(rule, each),
                number(each["loss"], 3),
                interval(each["loss_interval"], 3),
                "baseline" if rule == data["baseline"] else gap,
                f"{each['accuracy']:.3f}",
            ]
        )
    return Table(["rule", "loss", "95% interval", "paired difference (95%)", "accuracy"], rows)
