"""Estimated against measured cycles, as SVG: one panel a model."""

from math import log10

_SIDE, _MARGIN = 260, 44
_LOW, _HIGH = 0.3, 300
_COLOURS = {False: "#1f6fb5", True: "#d9640a"}


def _at(value):
    return _SIDE * log10(min(max(value, _LOW), _HIGH) / _LOW) / log10(_HIGH / _LOW)


def _panel(number, title, points):
    band = [(_LOW, _LOW), (_LOW, _LOW * 1.25), (_HIGH / 1.25, _HIGH), (_HIGH, _HIGH)]
    band += [(_HIGH, _HIGH * 0.75), (_LOW / 0.75, _LOW)]
    corners = " ".join(f"{_at(x):.0f},{_SIDE - _at(y):.0f}" for x, y in band)
    yield f'<g transform="translate({_MARGIN + number * (_SIDE + _MARGIN)} 30)">'
    yield f'<polygon points="{corners}" fill="#e4e4e4"/>'
    yield f'<rect width="{_SIDE}" height="{_SIDE}" fill="none" stroke="#888"/>'
    yield f'<text x="{_SIDE / 2}" y="-10" font-weight="bold">{title}</text>'
    for tick in (1, 10, 100):
        yield f'<text x="{_at(tick):.0f}" y="{_SIDE + 14}">{tick}</text>'
        yield f'<text x="-14" y="{_SIDE - _at(tick) + 4:.0f}">{tick}</text>'
    for measured, estimated, held_out in points:
        place = f'cx="{_at(measured):.1f}" cy="{_SIDE - _at(estimated):.1f}"'
        yield f'<circle {place} r="2" fill="{_COLOURS[held_out]}"/>'
    yield "</g>"


def svg(panels):
    """`panels` maps a title to points of (measured, estimated, held out)."""
    width, height = len(panels) * (_SIDE + _MARGIN) + 16, _SIDE + 76
    caption = (
        "Cycles a byte or limb: measured (across) and estimated (up). Grey is within 25%. "
        f'<tspan fill="{_COLOURS[False]}">Tuning rows</tspan>, '
        f'<tspan fill="{_COLOURS[True]}">held-out rows</tspan>.'
    )
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        *(line for n, panel in enumerate(panels.items()) for line in _panel(n, *panel)),
        f'<text x="{width / 2}" y="{height - 10}">{caption}</text>',
        "</svg>\n",
    ]
    return "\n".join(lines)
