"""A dot plot, on a logarithmic scale, of the calls that each algorithm leaves of 10,000."""

import math
from pathlib import Path

COLOURS = ["#1a7f37", "#0969da", "#bf8700", "#cf222e"]
LEFT, TOP, DECADE, ROW = 180, 60, 130, 26


def x_of(calls: int) -> float:
    return round(LEFT + DECADE * math.log10(max(calls, 1)), 1)


def write_plot(path: Path, calls_left: dict[str, dict[str, int]]) -> None:
    bottom = TOP + ROW * len(calls_left)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{bottom + 40}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{x_of(100)}" y="{bottom + 32}" text-anchor="middle">calls left of 10,000 (median)</text>',
    ]
    for calls in (1, 10, 100, 1_000, 10_000):
        parts.append(f'<path d="M{x_of(calls)} {TOP - 14}V{bottom - 8}" stroke="#d0d7de"/>')
        parts.append(f'<text x="{x_of(calls)}" y="{bottom + 8}" text-anchor="middle">{calls:,}</text>')
    for i, way in enumerate(next(iter(calls_left.values()))):
        parts.append(f'<circle cx="{LEFT + 110 * i}" cy="20" r="4" fill="{COLOURS[i]}"/>')
        parts.append(f'<text x="{LEFT + 110 * i + 10}" y="24">{way}</text>')
    for row, (subject, ways) in enumerate(calls_left.items()):
        y = TOP + ROW * row
        parts.append(f'<text x="{LEFT - 14}" y="{y + 4}" text-anchor="end">{subject}</text>')
        for i, calls in enumerate(ways.values()):
            parts.append(f'<circle cx="{x_of(calls)}" cy="{y - 6 + 4 * i}" r="4" fill="{COLOURS[i]}"/>')
    path.write_text("\n".join([*parts, "</svg>\n"]))
