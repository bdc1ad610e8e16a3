"""A bounded load test of `memvec serve` on PostgreSQL and Chroma, all on loopback.

    python -m benchmarks.server_load [--replicas 1] [--seconds 15] [--shared 30000]

Each client is one user, who reads a private partition and the team's, and sends the next request
as soon as the last is answered. Questions and new memories go through the real model. Linux only.
"""

import argparse
import os
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import memvec
from benchmarks.speed import synthetic
from benchmarks.speed.measure import Timing, seconds
from tests.server.parts import Chroma, Postgres, Process, Replica

CLIENTS = (1, 8, 32)
OWN_MEMORIES = 500
SHARE_OF_WRITES = {"recall": 0.0, "90% recall": 0.1, "remember": 1.0}


def fill(url: str, chroma_url: str, shared: int) -> list[str]:
    """Load the store, and return a token for each user."""
    with memvec.open(url, embedder=synthetic.SyntheticEmbedder(), chroma_url=chroma_url) as store:
        users = [f"user{number}" for number in range(max(CLIENTS))]
        for user in users:
            store.as_user(user).remember_many(synthetic.memories(user, OWN_MEMORIES))
        team = store.as_user("loader", ["all"])
        team.remember_many(synthetic.memories("team", shared, scope="team:all"))
        print(f"Indexed {shared:,} memories in Chroma in {seconds(store.build_indexes):.0f} s")
        return [store.tokens.create(user, ["all"]).token for user in users]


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


def measure(callers: list[memvec.Caller], servers: dict[str, list[Process]], duration: float):
    def spent() -> dict[str, float]:
        return {name: sum(map(cpu_seconds, group)) for name, group in servers.items()}

    print(f"{'load':<12}{'clients':>8}{'per s':>8}{'p50 ms':>8}{'p95 ms':>8}  CPU ms a request")
    for load, writes in SHARE_OF_WRITES.items():
        for clients in CLIENTS:
            work = partial(drive, writes=writes, duration=duration, seed=f"{load} {clients}")
            before, started = spent(), time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                timings = [each for done in pool.map(work, callers[:clients]) for each in done]
            rate, timing = len(timings) / (time.perf_counter() - started), Timing.of(timings)
            costs = ", ".join(
                f"{name} {(after - before[name]) * 1000 / len(timings):.1f}"
                for name, after in spent().items()
            )
            figures = "".join(f"{each:>8.0f}" for each in (rate, timing.p50_ms, timing.p95_ms))
            print(f"{load:<12}{clients:>8}{figures}  {costs}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=15, help="for each line of the table")
    parser.add_argument("--shared", type=int, default=30_000, help="memories of the team")
    options = parser.parse_args()

    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        running.callback((postgres := Postgres(durable=True)).remove)
        running.callback((chroma := Chroma(folder)).kill)
        tokens = fill(postgres.url, chroma.url, options.shared)
        postgres.run("VACUUM ANALYZE")
        ((size,),) = postgres.run(
            "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        )
        total = options.shared + OWN_MEMORIES * len(tokens)
        on_disk = sum(each.stat().st_size for each in chroma.data.rglob("*"))
        print(f"PostgreSQL holds {total:,} memories in {size / total:,.0f} bytes each")
        print(f"Chroma takes {on_disk / options.shared:,.0f} bytes of disk for each of its own")

        flags = f"--chroma-url {chroma.url} --model {memvec.DEFAULT_MODEL} --rate-limit 1000000"
        replicas = []
        for number in range(options.replicas):
            log = folder / f"replica{number}.log"
            replicas.append(Replica(postgres.url, log, *flags.split(), program="memvec"))
            running.callback(replicas[-1].stop)
        callers = [
            running.enter_context(memvec.connect(replicas[n % len(replicas)].url, token=token))
            for n, token in enumerate(tokens)
        ]
        first = [seconds(me.recall, "warm up") for me in callers]
        print(f"A replica's first search, which loads the model and partitions: {first[0]:.1f} s")
        print(f"Load average before the test: {os.getloadavg()[0]:.1f}")

        servers = {"memvec": replicas, "PostgreSQL": [postgres], "Chroma": [chroma]}
        measure(callers, servers, options.seconds)
        print(
            f"Resident MB: replica {resident_mb(replicas[0]):.0f}, Chroma {resident_mb(chroma):.0f}"
        )


if __name__ == "__main__":
    main()
