"""Rendered charts with captions: pictures that are unlike photos, and unlike the demo's scenes."""

import random
from collections.abc import Iterator
from itertools import accumulate, pairwise

from PIL import Image, ImageDraw

_SIDE, _LEFT, _TOP, _RIGHT, _BOTTOM = 448, 56, 40, 424, 400
_COLOURS = {
    "blue": "#1f77b4",
    "orange": "#ff7f0e",
    "green": "#2ca02c",
    "red": "#d62728",
    "purple": "#9467bd",
    "grey": "#7f7f7f",
}
_COUNTS = {3: "three", 4: "four", 5: "five", 6: "six"}
_TRENDS = {
    "rising": lambda x: x,
    "falling": lambda x: 1 - x,
    "peaking in the middle": lambda x: 1 - abs(2 * x - 1),
    "dipping in the middle": lambda x: abs(2 * x - 1),
}
_OPENINGS = ("A", "A", "This is a", "The figure shows a")

Point = tuple[float, float]


def charts(seed: int) -> Iterator[tuple[Image.Image, list[str]]]:
    """Without end, each with three captions."""
    chance = random.Random(seed)
    while True:
        image = Image.new("RGB", (_SIDE, _SIDE), "white")
        draw = chance.choice((_pie, _bars, _bars, _line, _scatter))
        wordings = draw(ImageDraw.Draw(image), chance)
        yield image, [f"{chance.choice(_OPENINGS)} {chance.choice(wordings)}." for _ in range(3)]


def _pie(pen: ImageDraw.ImageDraw, chance: random.Random) -> list[str]:
    colours = chance.sample(list(_COLOURS), chance.choice(list(_COUNTS)))
    shares = [chance.uniform(3, 5), *(chance.uniform(1, 2) for _ in colours[1:])]
    angles = accumulate((360 * x / sum(shares) for x in shares), initial=chance.uniform(0, 360))
    for colour, (start, end) in zip(colours, pairwise(angles), strict=True):
        pen.pieslice((54, 54, 394, 394), start, end, _COLOURS[colour], "white", 2)
    count = _COUNTS[len(colours)]
    return [
        f"pie chart with {count} slices and the largest is {colours[0]}",
        f"pie chart of {count} slices where {colours[0]} is the largest",
    ]


def _bars(pen: ImageDraw.ImageDraw, chance: random.Random) -> list[str]:
    count = chance.choice(list(_COUNTS))
    colour, trend, points = _plot(pen, chance, count)
    half = chance.uniform(0.3, 0.42) * (_RIGHT - _LEFT) / count
    for x, y in points:
        pen.rectangle((x - half, y, x + half, _BOTTOM), _COLOURS[colour])
    return [
        f"bar chart with {_COUNTS[count]} {colour} bars {trend}",
        f"bar chart of {_COUNTS[count]} values in {colour} {trend}",
    ]


def _line(pen: ImageDraw.ImageDraw, chance: random.Random) -> list[str]:
    colour, trend, points = _plot(pen, chance, chance.randint(7, 15))
    pen.line(points, _COLOURS[colour], chance.randint(4, 7), "curve")
    return [f"line graph with one {colour} line {trend}", f"graph of one {colour} line {trend}"]


def _scatter(pen: ImageDraw.ImageDraw, chance: random.Random) -> list[str]:
    colour, trend, points = _plot(pen, chance, chance.randint(20, 50))
    for point in points:
        pen.circle(point, 7, _COLOURS[colour])
    return [f"scatter plot of {colour} points {trend}", f"scatter plot with {colour} dots {trend}"]


def _plot(
    pen: ImageDraw.ImageDraw, chance: random.Random, count: int
) -> tuple[str, str, list[Point]]:
    """Draw the axes, and choose a colour, a trend and points along it."""
    step, has_grid = chance.choice((1, 2, 5, 10, 20, 50)), chance.random() < 0.5
    for tick in range(6):
        y = _BOTTOM - tick * (_BOTTOM - _TOP) / 5
        pen.line((_LEFT - 6, y, _RIGHT if has_grid else _LEFT, y), "#cccccc", 2)
        pen.text((_LEFT - 10, y), str(tick * step), "black", anchor="rm", font_size=18)
    pen.line((_LEFT, _TOP, _LEFT, _BOTTOM, _RIGHT, _BOTTOM), "black", 2)
    colour, trend = chance.choice(list(_COLOURS)), chance.choice(list(_TRENDS))
    low, rise = chance.uniform(0.1, 0.25), chance.uniform(0.45, 0.65)
    points = []
    for n in range(count):
        height = low + rise * _TRENDS[trend](n / (count - 1)) + chance.uniform(-0.06, 0.06)
        x = _LEFT + (n + 0.5) / count * (_RIGHT - _LEFT)
        points.append((x, _BOTTOM - height * (_BOTTOM - _TOP)))
    return colour, trend, points
