"""From the runs to verdicts, and from those to a Markdown table."""

import statistics


def _values(runs, figure):
    if not isinstance(figure, str):
        return [figure]
    measurement, _, key = figure.partition(".")
    return [run[key] for run in runs[measurement]]


def judge(row, runs, errors):
    """`runs` has each measurement's list of results, and `errors` the reason of each that failed."""
    verdict = {"name": row.name, "work": row.work, "unit": row.unit}
    if failed := sorted(row.needs & errors.keys()):
        return verdict | {"result": "failed", "errors": {name: errors[name] for name in failed}}
    values = _values(runs, row.figure)
    ours = statistics.median(values)
    targets = []
    for target in row.targets:
        medians = {peer: statistics.median(_values(runs, figure)) for peer, figure in target.peers.items()}
        best = (max if target.at_least else min)(medians, key=medians.get)
        bar = target.ratio * medians[best]
        targets.append(
            {
                "peer": best,
                "figure": medians[best],
                "ratio": ours / medians[best] if medians[best] else None,
                "target": f"{'≥' if target.at_least else '≤'} {target.ratio:g}",
                "met": ours >= bar if target.at_least else ours <= bar,
            }
        )
    result = "met" if any(target["met"] for target in targets) else "missed"
    return verdict | {
        "figure": ours,
        "range": [min(values), max(values)],
        "targets": targets,
        "result": result,
    }


def _number(value):
    if value is None:
        return "-"
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def _cells(verdict):
    if verdict["result"] == "failed":
        return [verdict["name"], verdict["work"], "", "", "", "", "", "failed"]
    targets = verdict["targets"]
    low, high = map(_number, verdict["range"])
    return [
        verdict["name"],
        verdict["work"],
        f"{_number(verdict['figure'])} {verdict['unit']}".strip(),
        "" if low == high else f"{low} to {high}",
        "; ".join(f"{_number(target['figure'])} ({target['peer']})" for target in targets),
        "; ".join(_number(target["ratio"]) for target in targets),
        " or ".join(target["target"] for target in targets),
        verdict["result"],
    ]


def markdown(verdicts):
    lines = [
        ["name", "work", "Tileyard", "range", "against", "ratio", "target", "result"],
        *map(_cells, verdicts),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
