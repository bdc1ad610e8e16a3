"""A report as terminal tables."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from memvec.cli import output

from .intervals import Estimate
from .report import MEMVEC, Difference, Report


def summary(report: Report) -> Iterator[RenderableType]:
    """Yield the setting, a row for each retriever, and memvec's results by question type."""
    own = report.runs[MEMVEC]
    setting = [
        f"{report.memories:,} memories",
        f"{len(own.answers):,} questions",
        f"top {report.k}",
        f"as of {output.day(report.now)}",
        *(["keys given"] if report.keys_given else []),
        *(["reranked"] if report.rerank else []),
    ]
    yield output.plain(f"{report.suite}: {', '.join(setting)}", "bold")
    yield from (output.plain(line, "dim") for line in (f"Model: {report.model}", *report.notes))
    yield ""
    measures = report.main_measures
    retrievers = output.table(
        ["", *map(_heading, measures), "p50\nms", "p95\nms"],
        (
            [
                output.plain(name, "bold" if name == MEMVEC else ""),
                *(_mean(measure, run.overall) for measure in measures),
                f"{run.p50_ms:.1f}",
                f"{run.p95_ms:.1f}",
            ]
            for name, run in report.runs.items()
        ),
    )
    retrievers.collapse_padding = True
    yield retrievers
    yield ""
    yield output.table(
        [MEMVEC, "mean", "95% interval", "questions"],
        (
            [name, _mean(name, own.overall), f"{each.low:.3f} to {each.high:.3f}", each.count]
            for name, each in own.overall.items()
        ),
    )
    if len(own.by_type) > 1:
        yield ""
        yield _by_type(report)


def comparison(differences: dict[str, Difference]) -> RenderableType:
    """Return the table of a paired comparison."""
    return output.table(
        ["compared", "before", "after", "change", "95% interval", "p", "questions"],
        (
            [
                name,
                f"{each.before:.3f}",
                f"{each.after:.3f}",
                output.plain(f"{each.change.mean:+.3f}", "bold" if each.p < 0.05 else ""),
                f"{each.change.low:+.3f} to {each.change.high:+.3f}",
                f"{each.p:.3f}",
                each.change.count,
            ]
            for name, each in differences.items()
        ),
    )


def _by_type(report: Report) -> RenderableType:
    own = report.runs[MEMVEC]
    wanted = [f"recall@{report.k}", "right_first", "all_found@5", "stale_rate", "abstention"]
    measures = [name for name in wanted if name in own.overall]
    return output.table(
        [f"{MEMVEC} by type", "questions", *map(_heading, measures)],
        (
            [type_, estimates["leak_rate"].count, *(_mean(name, estimates) for name in measures)]
            for type_, estimates in own.by_type.items()
        ),
    )


def _heading(measure: str) -> str:
    """Two or three short lines, so that the table fits 80 columns."""
    lines = measure.replace("_", "\n")
    return lines if "\n" in lines else lines.replace("@", "\n@").replace("abstention", "abstains")


def _mean(measure: str, estimates: dict[str, Estimate]) -> Text:
    if measure not in estimates:
        return output.plain("-", "dim")
    mean = estimates[measure].mean
    if measure == "leak_rate" and mean:
        return output.plain(f"{max(mean, 0.001):.3f}", "red")  # a leak never rounds to zero
    return output.plain(f"{mean:.3f}")
