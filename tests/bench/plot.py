"""Draws the table of results as an SVG: a bar for each line, from parity with its peer."""

import math
import re
from dataclasses import dataclass
from html import escape

# The axis is logarithmic, from 1 / REACH to REACH, so that a loss is as long as the same win.
REACH = 3
WIDTH, PITCH, TOP = 900, 15, 78
NAME_X, PEER_X, CENTRE, HALF = 10, 400, 612, 195
COLOURS = {"met": "#2166ac", "missed": "#d6452b", "failed": "#d6452b"}


@dataclass(frozen=True)
class Bar:
    """Both ratios are turned so that more is better."""

    peer: str
    ratio: float
    target: float


def _bar(against, ratios, targets):
    """Of a line's alternatives, the one that does best against its target. None if it has no ratio."""
    bars = []
    for peer, ratio, target in zip(
        against.split("; "), ratios.split("; "), targets.split(" or "), strict=True
    ):
        if ratio not in ("", "-", "0"):
            sign, bound = target.split()
            power = 1 if sign == "≥" else -1
            name = re.fullmatch(r"\S+ \((.*)\)", peer)[1]
            bars.append(Bar(name, float(ratio.replace(",", "")) ** power, float(bound) ** power))
    return max(bars, key=lambda bar: bar.ratio / bar.target, default=None)


def _x(ratio):
    return round(CENTRE + HALF * max(-1, min(1, math.log(ratio, REACH))), 1)


def _text(x, y, words, anchor="start", colour="#222"):
    return f'<text x="{x:g}" y="{y + 4}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def _box(left, right, y, height, colour):
    size = f'width="{max(right - left, 1):g}" height="{height}"'
    return f'<rect x="{left:g}" y="{y - height / 2:g}" {size} fill="{colour}"/>'


def _line(y, name, bar, result):
    colour = COLOURS[result]
    yield _text(NAME_X, y, name)
    if bar is None:
        yield _text(CENTRE + 5, y, result, colour=colour)
        return
    end, mark = _x(bar.ratio), _x(bar.target)
    yield _text(PEER_X, y, bar.peer, "end", "#555")
    yield _box(min(end, CENTRE), max(end, CENTRE), y, 9, colour)
    yield _box(mark - 1, mark + 1, y, 13, "#000")
    label = f"{bar.ratio:.2f}" if bar.ratio < 10 else f"{bar.ratio:,.0f}"
    if result == "missed":
        label += " missed"
    yield _text(max(end, mark, CENTRE) + 5, y, label, colour=colour)


def draw(lines):
    height = TOP + PITCH * len(lines) + 16
    met = sum(line[-1] == "met" for line in lines)
    stripes, marks = [], []
    rows = 0
    for number, (name, *_, against, ratios, targets, result) in enumerate(lines):
        y = TOP + PITCH * number
        rows += bool(name)
        if rows % 2:
            stripes.append(_box(0, WIDTH, y, PITCH, "#f2f2f2"))
        marks += _line(y, name, _bar(against, ratios, targets), result)
    axis = []
    for label, ratio in {
        "1/3": 1 / 3,
        "1/2": 1 / 2,
        "2/3": 2 / 3,
        "1": 1,
        "1.5": 1.5,
        "2": 2,
        "3": 3,
    }.items():
        x, colour = _x(ratio), "#555" if ratio == 1 else "#d4d4d4"
        axis.append(f'<path d="M{x} {TOP - 9}V{height - 22}" stroke="{colour}"/>')
        axis += [_text(x, y, label, "middle") for y in (TOP - 18, height - 12)]
    title = f"Tileyard against each peer or limit: {met} of {len(lines)} targets met"
    key = "Right of 1 is better: the rate over the peer's, or the peer's time or memory over ours."
    marks_key = f"A black mark is the target. Blue meets it, and red misses it. Bars stop at {REACH} times."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<g font-size="14" font-weight="bold">{_text(NAME_X, 14, title)}</g>',
        _text(NAME_X, 32, key),
        _text(NAME_X, 46, marks_key),
        *stripes,
        *axis,
        *marks,
        "</svg>\n",
    ]
    return "\n".join(parts)
