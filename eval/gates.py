"""Thresholds that turn a report into a pass or a fail, for CI."""

from dataclasses import dataclass

from memvec import InvalidInput

from .metrics import LOWER_IS_BETTER
from .report import Report


@dataclass(frozen=True)
class Gate:
    """A floor or a ceiling on one of memvec's means."""

    measure: str
    """As `Report` is indexed; empty for the report's headline measure."""
    limit: float
    is_floor: bool

    @classmethod
    def parse(cls, text: str, *, is_floor: bool) -> "Gate":
        """Read `0.8`, `recall@10=0.8` or `changed:right_first=0.8`."""
        measure, _, number = (part.strip() for part in text.rpartition("="))
        try:
            limit = float(number)
        except ValueError:
            limit = -1
        if not 0 <= limit <= 1:
            raise InvalidInput(f"{text!r} is not a threshold from 0 to 1; write recall@10=0.8")
        if is_floor == (measure.rpartition(":")[2] in LOWER_IS_BETTER):
            raise InvalidInput(
                f"{text!r} points the wrong way; --fail-over is for "
                f"{', '.join(sorted(LOWER_IS_BETTER))}, and --fail-under for the rest"
            )
        return cls(measure, limit, is_floor)


def failures(report: Report, gates: list[Gate]) -> list[str]:
    """Return a line for each gate that memvec misses. A leak fails unless a gate allows for it."""
    if all(gate.measure != "leak_rate" for gate in gates):
        gates = [Gate("leak_rate", 0, is_floor=False), *gates]
    lines = []
    for gate in gates:
        measure = gate.measure or report.headline
        mean = round(report[measure], 9)  # a mean that equals its limit must not fail on rounding
        if mean < gate.limit if gate.is_floor else mean > gate.limit:
            side = "under" if gate.is_floor else "over"
            lines.append(f"{measure} is {mean:.4f}, {side} {gate.limit:g}")
    return lines
