"""From the runs to verdicts, and from those to a Markdown table."""

import statistics

HEADER = ["name", "work", "Tileyard", "range", "against", "ratio", "target", "result"]
ROUNDS = 5


def _values(runs, figure):
    if not isinstance(figure, str):
        return [figure]
    measurement, _, key = figure.partition(".")
    return [run[key] for run in runs[measurement]]


def _compare(ours, target, runs):
    medians = {peer: statistics.median(_values(runs, figure)) for peer, figure in target.peers.items()}
    best = (max if target.at_least else min)(medians, key=medians.get)
    bar = target.ratio * medians[best]
    return {
        "peer": best,
        "figure": medians[best],
        "ratio": ours / medians[best] if medians[best] else None,
        "target": f"{'≥' if target.at_least else '≤'} {target.ratio:g}",
        "met": ours >= bar if target.at_least else ours <= bar,
    }


def _result(met):
    return "met" if met else "missed"


def _judge(row, runs, errors):
    verdict = {"name": row.name, "work": row.work, "unit": row.unit}
    if failed := sorted(row.needs & errors.keys()):
        return verdict | {"result": "failed", "errors": {name: errors[name] for name in failed}}
    values = _values(runs, row.figure)
    ours = statistics.median(values)
    demands = [[_compare(ours, target, runs) for target in demand] for demand in row.demands]
    return verdict | {
        "figure": ours,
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


def _number(value):
    if value is None:
        return "-"
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def lines_of(verdict):
    """A row's cells: a line for each of its demands, of which the first also has our own figure."""
    if verdict["result"] == "failed":
        return [[verdict["name"], verdict["work"], "", "", "", "", "", "failed"]]
    low, high = map(_number, verdict["range"])
    spread = [] if low == high else [f"{low} to {high}"]
    if (runs := verdict["runs"]) != ROUNDS:
        spread.append("one run" if runs == 1 else f"{runs} runs")
    figure = f"{_number(verdict['figure'])} {verdict['unit']}".strip()
    ours = [verdict["name"], verdict["work"], figure, ", ".join(spread)]
    return [
        [
            *([""] * len(ours) if number else ours),
            "; ".join(f"{_number(target['figure'])} ({target['peer']})" for target in demand),
            "; ".join(_number(target["ratio"]) for target in demand),
            " or ".join(target["target"] for target in demand),
            _result(any(target["met"] for target in demand)),
        ]
        for number, demand in enumerate(verdict["demands"])
    ]


def markdown(verdicts):
    """With the columns aligned, for a terminal."""
    lines = [HEADER, *(line for verdict in verdicts for line in lines_of(verdict))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
