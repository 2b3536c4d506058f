"""The speed benchmark's results as a table, as JSON and as a chart."""

import statistics
from dataclasses import asdict, dataclass
from html import escape
from typing import Any


@dataclass(frozen=True)
class Measure:
    label: str
    values: list[float]  # one for each case, most often a ratio of two sides
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def quartiles(self) -> list[float]:
        return statistics.quantiles(self.values, method="inclusive") if len(self.values) > 1 else self.values * 3

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"≥ {self.at_least:g}"
        return "" if self.at_most is None else f"≤ {self.at_most:g}"

    @property
    def met(self) -> bool | None:
        if not self.values or not self.target:
            return None
        median = self.quartiles[1]
        return median >= self.at_least if self.at_least is not None else median <= self.at_most

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "quartiles": self.quartiles, "met": self.met}


def paired(label: str, pairs: list[tuple[float, float]], unit: str, **target: float) -> Measure:
    medians = [statistics.median(side) for side in zip(*pairs, strict=True)]
    note = " against ".join(f"{median:{'.3g' if median < 100 else ',.0f'}} {unit}" for median in medians)
    return Measure(label, [one / other for one, other in pairs], note=note, **target)


def table(measures: list[Measure]) -> str:
    lines = ["| Measure | Median | Quartiles | n | Target | Met | Note |", "|---|---|---|---|---|---|---|"]
    for measure in measures:
        low, median, high = [f"{value:.3g}" for value in measure.quartiles] or ["", "not measured", ""]
        spread = f"{low} to {high}" if len(measure.values) > 1 else ""
        met = {True: "yes", False: "no", None: ""}[measure.met]
        cells = (measure.label, median, spread, str(len(measure.values)), measure.target, met, measure.note)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(measures: list[Measure], title: str) -> str:
    """The speed-ups: a bar for the median, a line between the quartiles and a tick at the target."""
    shown = [measure for measure in measures if measure.values and measure.at_least is not None]
    left, width, step, top = 400, 300, 32, 52
    scale = width / max((max(measure.quartiles[2], measure.at_least) for measure in shown), default=1)
    bottom = top + step * len(shown)
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>',
        f'<path d="M{left + scale:.0f} {top - 14}V{bottom - 10}" stroke="#999" stroke-dasharray="3"/>',
        f'<text x="12" y="{bottom + 12}" fill="#555">Bar: median. Line: quartiles. Red: target. Dashes: 1×.</text>',
    ]
    for row, measure in enumerate(shown):
        y = top + row * step
        low, median, high = (round(value * scale) for value in measure.quartiles)
        goal = round(measure.at_least * scale)
        parts += [
            f'<text x="{left - 10}" y="{y + 4}" text-anchor="end">{escape(measure.label)}</text>',
            f'<rect x="{left}" y="{y - 9}" width="{median}" height="18" fill="#6fa8dc"/>',
            f'<path d="M{left + low} {y}H{left + high}" stroke="#123" stroke-width="2"/>',
            f'<path d="M{left + goal} {y - 12}v24" stroke="#c00" stroke-width="2"/>',
            f'<text x="{left + max(high, goal) + 8}" y="{y + 4}">{measure.quartiles[1]:.2f}×</text>',
        ]
    frame = f'viewBox="0 0 {left + width + 70} {bottom + 26}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
