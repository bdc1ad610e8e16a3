"""Shows the context comparison: as a table, and as an SVG chart."""

import math
from pathlib import Path

import jinja2
from rich.console import RenderableType

from memvec import InvalidInput
from memvec.cli import output

from .context_comparison import ContextComparison, Point

_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 600, 64, 384


def summary(comparison: ContextComparison) -> list[RenderableType]:
    rows = [
        (
            each.way,
            f"{each.budget:,}" if each.budget else "none",
            f"{each.tokens:,.0f}",
            f"{each.evidence.mean:.3f}",
            f"{each.evidence.low:.3f} to {each.evidence.high:.3f}",
            "#" * round(each.evidence.mean * 30),
        )
        for each in comparison.points
    ]
    grid = output.table(["Way", "Budget", "Tokens", "Evidence kept", "95% interval", ""], rows)
    for column in grid.columns[1:4]:
        column.justify = "right"
    counts = f"{comparison.conversations} conversations, {comparison.questions:,} questions"
    return [f"{comparison.suite}: {counts}", "", grid]


def chart(comparison: ContextComparison) -> str:
    sizes = [max(each.tokens, 1) for each in comparison.points]
    low, high = math.log2(min(sizes) / 1.2), math.log2(max(sizes) * 1.2)

    def x(tokens: float) -> float:
        share = (math.log2(max(tokens, 1)) - low) / (high - low)
        return round(_LEFT + (_RIGHT - _LEFT) * share, 1)

    def y(evidence: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * evidence, 1)

    series: dict[str, list[Point]] = {}
    for point in comparison.points:
        series.setdefault(point.way, []).append(point)
    ticks = [125 * 2**power for power in range(24)]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("context_chart.svg.jinja").render(
        comparison=comparison,
        series=series,
        ticks=[each for each in ticks if low <= math.log2(each) <= high],
        x=x,
        y=y,
        left=_LEFT,
        right=_RIGHT,
    )


def write_comparison(comparison: ContextComparison, folder: Path) -> None:
    """Write `context.svg` and `context.json`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "context.svg").write_text(chart(comparison) + "\n", encoding="utf-8")
        (folder / "context.json").write_text(comparison.model_dump_json(), encoding="utf-8")
    except OSError as error:
        raise InvalidInput(f"cannot write to {folder}: {error.strerror}") from None
