"""Timing. Each contender runs in a process of its own, so that its peak memory is its own."""

import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    p50_ms: float
    p95_ms: float
    peak_mb: float

    @classmethod
    def of(cls, seconds: list[float], peak: float | None = None) -> "Timing":
        ordered = sorted(seconds)
        p95 = ordered[min(int(len(ordered) * 0.95), len(ordered) - 1)]
        return cls(statistics.median(ordered) * 1000, p95 * 1000, peak or peak_mb())


def peak_mb() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # getrusage would count the parent's peak too.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2


def seconds(call: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def timed(call: Callable[[Any], object], inputs: Iterable[Any]) -> Timing:
    return Timing.of([seconds(call, each) for each in inputs])


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def report(
    name: str, timing: Timing, against: Timing | None = None, *, faster: bool = True
) -> None:
    """`against` adds the ratio of medians: how much faster, or how many times as long."""
    line = f"{name:<58} p50 {timing.p50_ms:>10,.2f} ms  p95 {timing.p95_ms:>10,.2f} ms"
    line += f"  peak {timing.peak_mb:>6,.0f} MB"
    if against:
        ratio = timing.p50_ms / against.p50_ms
        line += f"  memvec is {ratio:.2f}x faster" if faster else f"  {ratio:.2f}x as long"
    print(line)
    sys.stdout.flush()
