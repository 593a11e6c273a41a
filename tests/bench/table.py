"""From the runs to verdicts, and from those to a Markdown table."""

import math
import statistics

from rows import PEERS

HEADER = ["name", "work", "Tileyard", "range", "against", "ratio", "target", "result"]
ROUNDS = 5
# How often two equal programs may seem to differ: as often as five tosses of a coin all fall alike.
FALSE_ALARMS = 1 / 16


def _values(runs, figure):
    if not isinstance(figure, str):
        return [figure]
    measurement, _, key = figure.partition(".")
    return [run[key] for run in runs[measurement]]


def _is_level(ours, theirs):
    """Whether the rounds fail to tell the two apart, by a sign test on each round's pair of runs.

    Of five rounds, one side must win all; of nine, all but one. Too few rounds decide nothing, not even this.
    """
    pairs = list(zip(ours, theirs, strict=False))  # An interruption may leave one side a run ahead.
    if len(pairs) < ROUNDS:
        return False
    wins = max(sum(a > b for a, b in pairs), sum(a < b for a, b in pairs))
    chance = 2 * sum(math.comb(len(pairs), k) for k in range(wins, len(pairs) + 1)) / 2 ** len(pairs)
    return chance > FALSE_ALARMS


def _compare(values, target, runs):
    ours = statistics.median(values)
    medians = {peer: statistics.median(_values(runs, figure)) for peer, figure in target.peers.items()}
    best = (max if target.at_least else min)(medians, key=medians.get)
    bar = target.ratio * medians[best]
    return {
        "peer": best,
        "figure": medians[best],
        "ratio": ours / medians[best] if medians[best] else None,
        "level": best in PEERS and _is_level(values, _values(runs, target.peers[best])),
        "at_least": target.at_least,
        "target": target.ratio,
        "met": ours >= bar if target.at_least else ours <= bar,
    }


def _result(met):
    return "met" if met else "missed"


def _judge(row, runs, errors):
    verdict = {"name": row.name, "work": row.work, "unit": row.unit}
    if failed := sorted(row.needs & errors.keys()):
        return verdict | {"result": "failed", "errors": {name: errors[name] for name in failed}}
    values = _values(runs, row.figure)
    demands = [[_compare(values, target, runs) for target in demand] for demand in row.demands]
    return verdict | {
        "figure": statistics.median(values),
        "range": [min(values), max(values)],
        "runs": len(values),
        "demands": demands,
        "result": _result(all(any(target["met"] for target in demand) for demand in demands)),
    }


def judge(rows, runs, errors):
    """The verdicts of those rows whose measurements have all been tried.

    `runs` has each measurement's list of results, and `errors` the reason of each that failed.
    """
    tried = {name for name, results in runs.items() if results} | errors.keys()
    return [_judge(row, runs, errors) for row in rows if row.needs <= tried]


def number(value):
    if value is None:
        return "-"
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def _ratio(comparison):
    return number(comparison["ratio"]) + (", level" if comparison["level"] else "")


def _target(comparison):
    return f"{'≥' if comparison['at_least'] else '≤'} {comparison['target']:g}"


def advantage(comparison, key="ratio"):
    """The ratio or the target, turned so that more is better."""
    return comparison[key] if comparison["at_least"] else 1 / comparison[key]


def lines_of(verdict):
    """A row's cells: a line for each of its demands, of which the first also has our own figure."""
    if verdict["result"] == "failed":
        return [[verdict["name"], verdict["work"], "", "", "", "", "", "failed"]]
    low, high = map(number, verdict["range"])
    spread = [] if low == high else [f"{low} to {high}"]
    if (runs := verdict["runs"]) != ROUNDS:
        spread.append("one run" if runs == 1 else f"{runs} runs")
    figure = f"{number(verdict['figure'])} {verdict['unit']}".strip()
    ours = [verdict["name"], verdict["work"], figure, ", ".join(spread)]
    return [
        [
            *([""] * len(ours) if position else ours),
            "; ".join(f"{number(target['figure'])} ({target['peer']})" for target in demand),
            "; ".join(map(_ratio, demand)),
            " or ".join(map(_target, demand)),
            _result(any(target["met"] for target in demand)),
        ]
        for position, demand in enumerate(verdict["demands"])
    ]


def markdown(verdicts):
    """With the columns aligned, for a terminal."""
    lines = [HEADER, *(line for verdict in verdicts for line in lines_of(verdict))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
