"""The benchmarks' charts, as SVG: series of points over a logarithmic x axis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

_WIDTH, _HEIGHT = 720, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 520, 40, 325
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")

Point = tuple[float, float]


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    colour: int
    is_ours: bool = True  # Others are drawn hollow and dashed.


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: Sequence[float]  # the first and the last are its ends


def draw_latency(file: Path, p95_by_chunks: Mapping[int, float], floor: float) -> None:
    points = sorted(p95_by_chunks.items())
    series = [
        Series("retrieve", points, 0),
        Series("empty call + embedding", [(points[0][0], floor), (points[-1][0], floor)], 1, is_ours=False),
    ]
    top = 5 * math.ceil(max(floor, *p95_by_chunks.values()) / 5 + 0.5)
    x, y = Axis("chunks", (1000, 3000, 10_000, 30_000, 150_000)), Axis("milliseconds", range(0, top + 1, 5))
    file.write_text(_chart("A search over MCP, 95th percentile, by the vault's size", x, y, series), "utf-8")


def draw_evidence(file: Path, ours: Mapping[str, Sequence[Point]], baseline: Mapping[str, Point]) -> None:
    series = [Series(name, points, number) for number, (name, points) in enumerate(ours.items())]
    series += [Series(f"{name}: grep and read", [baseline[name]], number, False) for number, name in enumerate(ours)]
    x = Axis("mean tokens in a reply", (50, 100, 300, 1000, 3000, 10_000))
    y = Axis("share of the evidence shown", (0, 0.2, 0.4, 0.6, 0.8, 1))
    file.write_text(_chart("Evidence against tokens, as max_tokens grows", x, y, series), "utf-8")


def _chart(title: str, x: Axis, y: Axis, series: Sequence[Series]) -> str:
    def across(value: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * math.log(value / x.ticks[0], x.ticks[-1] / x.ticks[0]), 1)

    def down(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * value / y.ticks[-1], 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" '
        f'font-family="sans-serif" font-size="12" role="img"><title>{escape(title)}</title>',
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>',
        _text(_LEFT, 22, title, 'font-weight="bold"'),
        _text((_LEFT + _RIGHT) / 2, _BOTTOM + 42, x.label, 'text-anchor="middle"'),
        _text(-(_TOP + _BOTTOM) / 2, 18, y.label, 'text-anchor="middle" transform="rotate(-90)"'),
    ]
    for tick in x.ticks:
        parts.append(f'<path d="M{across(tick)} {_TOP}V{_BOTTOM}" stroke="#ddd"/>')
        parts.append(_text(across(tick), _BOTTOM + 18, f"{tick:,}", 'text-anchor="middle"'))
    for tick in y.ticks:
        parts.append(f'<path d="M{_LEFT} {down(tick)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 8, down(tick) + 4, f"{tick:g}", 'text-anchor="end"'))
    for number, line in enumerate(series):
        colour, key = _COLOURS[line.colour % len(_COLOURS)], (_RIGHT + 24, _TOP + 8 + 20 * number)
        spots = [(across(point[0]), down(point[1])) for point in line.points]
        stroke, fill = f'stroke="{colour}" stroke-width="2"', colour if line.is_ours else "white"
        path, dashes = " ".join(f"{a},{b}" for a, b in spots), "none" if line.is_ours else "5"
        parts.append(f'<polyline points="{path}" fill="none" {stroke} stroke-dasharray="{dashes}"/>')
        parts += [f'<circle cx="{a}" cy="{b}" r="4" fill="{fill}" {stroke}/>' for a, b in (*spots, key)]
        parts.append(_text(key[0] + 10, key[1] + 4, line.name))
    return "\n".join([*parts, "</svg>\n"])


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
