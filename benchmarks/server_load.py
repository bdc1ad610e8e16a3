"""A bounded load test of `memvec serve`, all on loopback. Linux only.

    python -m benchmarks.server_load [--postgres] [--replicas 1] [--seconds 5] [--shared 30000]

Each client is one user, who reads a private partition and the team's, and sends the next request
as soon as the last is answered. The same work is first done by threads in the library itself.
Then one user sends heavy requests, while a user of another org and a colleague time their own.
Questions and new memories go through the real model.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import httpx

import memvec
from benchmarks.speed import synthetic
from benchmarks.speed.measure import Timing, seconds
from tests.server.parts import Chroma, Postgres, Process, Replica

CLIENTS = (1, 8, 32)
USERS = [f"user{number}" for number in range(max(CLIENTS))]
OWN_MEMORIES = 500
LOADS = [*(("recall", 0.0, each) for each in CLIENTS), ("remember", 1.0, 1), ("remember", 1.0, 8)]


def fill(place: dict[str, Any], shared: int) -> dict[str, str]:
    """Load the store, and return each user's token."""
    with memvec.open(**place, embedder=synthetic.SyntheticEmbedder()) as store:
        for user in USERS:
            store.as_user(user).remember_many(synthetic.memories(user, OWN_MEMORIES))
        team = store.as_user("loader", ["all"])
        team.remember_many(synthetic.memories("team", shared, scope="team:all"))
        print(f"Indexed {shared:,} memories in Chroma in {seconds(store.build_indexes):.0f} s")
        tokens = {user: store.tokens.create(user, ["all"]).token for user in USERS}
        orgs = {"heavy": "busy", "colleague": "busy", "stranger": "other"}
        return tokens | {u: store.tokens.create(u, ["all"], org=o).token for u, o in orgs.items()}


def drive(me: memvec.Caller, writes: float, duration: float, seed: str) -> list[float]:
    chance = random.Random(f"{seed} {me.identity.user}")
    known = [*synthetic.memories(me.identity.user, 50), *synthetic.memories("team", 50)]
    fresh = synthetic.memories(f"{seed} {me.identity.user}", 10**9)
    stop, timings = time.monotonic() + duration, []
    while time.monotonic() < stop:
        if chance.random() < writes:
            timings.append(seconds(me.remember, next(fresh)["text"]))
        else:
            timings.append(seconds(me.recall, synthetic.question(chance.choice(known), chance)))
    return timings


def cpu_seconds(server: Process) -> float:
    """Of a process and its children, the ended ones included."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if str(server.process.pid) in (stat.parent.name, fields[1]):
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def resident_mb(server: Process) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def measure(
    way: str, callers: list[memvec.Caller], servers: dict[str, list[Process]], duration: float
) -> tuple[float, float]:
    """Print a line for each load. Returns recall's best rate, and its least CPU in ms."""

    def spent() -> dict[str, float]:
        others = {name: sum(map(cpu_seconds, group)) for name, group in servers.items()}
        return {"callers": time.process_time(), **others}

    first = [seconds(me.recall, "warm up") for me in callers]
    for me in callers[:8]:
        drive(me, 0.0, 0.5, "warm up")
    print(f"\nThe {way}. Its first search, which loads the model and partitions: {first[0]:.1f} s")
    print(f"{'load':<12}{'clients':>8}{'per s':>8}{'p50 ms':>8}{'p95 ms':>8}  CPU ms a request")
    recalls = []
    for load, writes, clients in LOADS:
        work = partial(drive, writes=writes, duration=duration, seed=f"{way} {load} {clients}")
        before, started = spent(), time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            timings = [each for done in pool.map(work, callers[:clients]) for each in done]
        rate, timing = len(timings) / (time.perf_counter() - started), Timing.of(timings)
        cpu = {name: (now - before[name]) * 1000 / len(timings) for name, now in spent().items()}
        costs = ", ".join(f"{name} {ms:.1f}" for name, ms in cpu.items())
        figures = "".join(f"{each:>8.0f}" for each in (rate, timing.p50_ms, timing.p95_ms))
        print(f"{load:<12}{clients:>8}{figures}  {costs}", flush=True)
        if not writes:
            recalls.append((rate, sum(cpu.values())))
    return max(rate for rate, _ in recalls), min(ms for _, ms in recalls)


def heavy_requests(me: memvec.Caller, token: str, size: int) -> Iterator[tuple[str, Callable]]:
    def at_once() -> None:
        with ThreadPoolExecutor(20) as pool:
            batches = (synthetic.memories(f"part {n}", size // 20) for n in range(20))
            list(pool.map(me.remember_many, batches))

    def erase() -> None:
        headers = {"Authorization": f"Bearer {token}"}
        body = {"user": me.identity.user}
        httpx.post(
            f"{me.url}/v1/me/erase", json=body, headers=headers, timeout=600
        ).raise_for_status()

    batch = list(synthetic.memories("batch", size, tags=["batch"]))
    yield f"remember {size:,}", partial(me.remember_many, batch)
    ids = [each.id for each in me.scan()]
    archives = list(me.export())
    shared = [{"id": each, "scope": "team:all"} for each in ids]
    yield "share them", partial(me.update_many, shared)
    yield "forget them by a filter", partial(me.forget_where, tags=["batch"])
    yield "import them", partial(me.import_many, archives)
    prices = [{"text": f"Pro costs ${n % 50}", "key": "pro"} for n in range(size)]
    yield f"{size:,} versions of a key", partial(me.remember_many, prices)
    yield "20 batches at once", at_once
    long = "\n\n".join(each["text"] for each in synthetic.memories("long", size))[:1_000_000]
    yield f"a text of {len(long) // 1000} kB", partial(me.remember, long)
    yield "erase the user", erase


def send_heavy_requests(url: str, token: str, size: int, pipe: Connection) -> None:
    with memvec.connect(url, token=token) as me:
        for name, request in heavy_requests(me, token, size):
            pipe.send(name)
            pipe.send(seconds(request))
    pipe.send(None)


def measure_waits(url: str, tokens: dict[str, str], size: int) -> None:
    """The sender has its own process, so that the waits are not for this one's interpreter."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    sender = context.Process(target=send_heavy_requests, args=(url, tokens["heavy"], size, theirs))
    sender.start()
    theirs.close()

    def longest_wait(call: Callable[[str], object]) -> float:
        waits = [0.0]
        while not ours.poll(0.1):
            waits.append(seconds(call, f"a note of {time.time()}"))
        return max(waits)

    print("\nThe longest waits beside a heavy request, in seconds")
    print(f"{'request':<26}{'takes':>8}{'write':>8}{'recall':>8}{'write in the org':>18}")
    with (
        memvec.connect(url, token=tokens["stranger"]) as stranger,
        memvec.connect(url, token=tokens["colleague"]) as colleague,
        ThreadPoolExecutor() as pool,
    ):
        calls = stranger.remember, stranger.recall, colleague.remember
        while name := ours.recv():
            write, recall, near = pool.map(longest_wait, calls)
            print(
                f"{name:<26}{ours.recv():>8.1f}{write:>8.1f}{recall:>8.1f}{near:>18.1f}", flush=True
            )
    sender.join()


def report_sizes(postgres: Postgres, chroma: Chroma, shared: int) -> None:
    postgres.run("VACUUM ANALYZE")
    ((size,),) = postgres.run("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables")
    total = shared + OWN_MEMORIES * len(USERS)
    on_disk = sum(each.stat().st_size for each in chroma.data.rglob("*"))
    print(f"PostgreSQL holds {total:,} memories in {size / total:,.0f} bytes each")
    print(f"Chroma takes {on_disk / shared:,.0f} bytes of disk for each of its own")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--postgres", action="store_true", help="with a Chroma server")
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=5, help="for each load; 0 skips them")
    parser.add_argument("--shared", type=int, default=30_000, help="memories of the team")
    parser.add_argument("--batch", type=int, default=2_000, help="0 skips the heavy requests")
    options = parser.parse_args()

    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        place, servers = {"path": folder / "store"}, {}
        flags = ["--model", memvec.DEFAULT_MODEL, "--rate-limit", "1000000"]
        if options.postgres:
            running.callback((postgres := Postgres(durable=True)).remove)
            running.callback((chroma := Chroma(folder)).kill)
            place = {"path": postgres.url, "chroma_url": chroma.url}
            servers = {"PostgreSQL": [postgres], "Chroma": [chroma]}
            flags += ["--chroma-url", chroma.url]
        tokens = fill(place, options.shared)
        if options.postgres:
            report_sizes(postgres, chroma, options.shared)
        print(f"Load average before the test: {os.getloadavg()[0]:.1f}")

        if options.seconds:
            with memvec.open(**place, model=memvec.DEFAULT_MODEL) as store:
                store.embedder.warm()
                callers = [store.as_user(user, ["all"]) for user in USERS]
                library = measure("library", callers, servers, options.seconds)

        replicas = []
        for number in range(options.replicas):
            log = folder / f"replica{number}.log"
            replicas.append(Replica(place["path"], log, *flags, program="memvec"))
            running.callback(replicas[-1].stop)
        if options.seconds:
            callers = [
                running.enter_context(memvec.connect(replica.url, token=tokens[user]))
                for user, replica in zip(USERS, cycle(replicas))
            ]
            served = measure("server", callers, {"memvec": replicas, **servers}, options.seconds)
            print(f"\n{'recall at best':<24}{'library':>8}{'server':>8}{'ratio':>8}")
            for name, *pair in zip(
                ("a second", "CPU ms, clients included"), library, served, strict=True
            ):
                print(f"{name:<24}{pair[0]:>8.1f}{pair[1]:>8.1f}{max(pair) / min(pair):>8.2f}")
            print(f"A replica holds {resident_mb(replicas[0]):.0f} MB")
        if options.batch:
            measure_waits(replicas[0].url, tokens, options.batch)


if __name__ == "__main__":
    main()
