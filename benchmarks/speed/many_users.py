"""100,000 memories of 1,000 users, each of whom sees 2,000: their own, a team's and the org's."""

import random
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, date, datetime
from functools import cache
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import memvec

from .measure import Timing, apart, report, seconds, timed
from .synthetic import SyntheticEmbedder, memories, question

USERS, USERS_PER_TEAM = 1_000, 20
OWN, TEAM, ORG = 50, 980, 1_000
QUESTIONS = 1_000


def caller(store: memvec.Store, user: int) -> memvec.Caller:
    return store.as_user(f"u{user}", [f"t{user // USERS_PER_TEAM}"], admin=True)


def holdings(users: range) -> Iterator[tuple[int, str, list[dict[str, Any]]]]:
    """Who writes what, under the name of its audience."""
    for user in users:
        yield user, f"user:u{user}", list(memories(f"u{user}", OWN))
        if user % USERS_PER_TEAM == 0:
            team = f"team:t{user // USERS_PER_TEAM}"
            yield user, team, list(memories(team, TEAM, scope=team))
        if user == 0:
            yield user, "org", list(memories("org", ORG, scope="org"))


def questions(count: int, seed: int = 0) -> list[tuple[int, str]]:
    """Each by another user, about something that they can see."""
    chance = random.Random(seed)
    asked = []
    for user in chance.sample(range(USERS), count):
        held = chance.choice([f"u{user}", f"team:t{user // USERS_PER_TEAM}", "org"])
        asked.append((user, question(chance.choice(list(memories(held, OWN))), chance)))
    return asked


def build(folder: Path, users: range) -> None:
    with memvec.open(folder, embedder=SyntheticEmbedder()) as store:
        for user, _, items in holdings(users):
            caller(store, user).remember_many(items)


def open_real(folder: Path, **options: Any) -> memvec.Store:
    embedder = memvec.LocalEmbedder()
    embedder.warm()
    return memvec.open(folder, embedder=embedder, **options)


def recall(folder: Path) -> tuple[Timing, Timing, Timing, float]:
    asked = questions(QUESTIONS)
    with open_real(folder) as store:

        def ask(each: tuple[int, str]) -> list[memvec.Hit]:
            return caller(store, each[0]).recall(each[1], k=10)

        first = timed(ask, questions(QUESTIONS, seed=1))
        # In turns, so that a change in the machine's load meets both alike.
        warm, floor = [], []
        for start in range(0, len(asked), 50):
            warm += [seconds(ask, each) for each in asked[start : start + 50]]
            floor += [seconds(store.embedder.embed_query, q) for _, q in asked[start : start + 50]]
        answered = sum(bool(ask(each)) for each in asked) / len(asked)
    return first, Timing.of(warm), Timing.of(floor), answered


@cache
def _kept_open(folder: Path) -> memvec.Store:
    return open_real(folder)


def _write(store: memvec.Store | Path, user: int, text: str) -> None:
    me = caller(store if isinstance(store, memvec.Store) else _kept_open(store), user)
    me.remember(text, scope=f"team:{me.identity.teams[0]}", source=str(random.random()))


def recall_after_writes(folder: Path) -> list[Timing]:
    warm, after_own, after_other = [], [], []
    texts = (str(each["text"]) for each in memories("new", QUESTIONS))
    with open_real(folder) as store, ProcessPoolExecutor(1, get_context("spawn")) as other:
        for user, query in questions(300):
            me = caller(store, user)
            me.recall(query, 10)
            warm.append(seconds(me.recall, query, 10))
            _write(store, user, next(texts))
            after_own.append(seconds(me.recall, query, 10))
            other.submit(_write, folder, user, next(texts)).result()
            after_other.append(seconds(me.recall, query, 10))
    return [Timing.of(each) for each in (warm, after_own, after_other)]


def _collection(folder: Path) -> Any:
    import chromadb

    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    space = {"hnsw": {"space": "cosine"}}
    return client.get_or_create_collection("memories", configuration=space, embedding_function=None)


def build_chroma(folder: Path) -> None:
    collection, embedder = _collection(folder), SyntheticEmbedder()
    rows = ((who, item) for _, who, items in holdings(range(USERS)) for item in items)
    while batch := list(islice(rows, 5_000)):
        texts, stored = [item["text"] for _, item in batch], collection.count()
        collection.add(
            ids=[str(stored + number) for number in range(len(batch))],
            embeddings=embedder.embed_documents(texts),
            documents=texts,
            metadatas=[
                {"audience": who, "at": item["at"].toordinal(), "until": date.max.toordinal()}
                for who, item in batch
            ],
        )


def recall_with_chroma(folder: Path, valid_now: bool) -> Timing:
    """Its quickest filter is one `$in` on one field. `valid_now` adds memvec's test of time."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(memvec.DEFAULT_MODEL, model_kwargs={"dtype": "float32"})
    collection = _collection(folder)

    def ask(each: tuple[int, str]) -> None:
        user, query = each
        audiences = [f"user:u{user}", f"team:t{user // USERS_PER_TEAM}", "org"]
        where: dict[str, Any] = {"audience": {"$in": audiences}}
        if valid_now:
            today = datetime.now(UTC).toordinal()
            where = {"$and": [where, {"at": {"$lte": today}}, {"until": {"$gt": today}}]}
        collection.query(model.encode([query]), n_results=10, where=where)

    timed(ask, questions(20))
    return timed(ask, questions(200))


def run(work: Path) -> None:
    store, crowded, chroma, scratch = (
        work / name for name in ("users", "crowded", "chroma", "copy")
    )
    if not store.exists():
        apart(build, store, range(USERS))
    if not crowded.exists():
        shutil.copytree(store, crowded)
        apart(build, crowded, range(USERS, USERS * 10))
    if not chroma.exists():
        apart(build_chroma, chroma)

    first, warm, floor, answered = apart(recall, store)
    report("embedding the query alone", floor)
    report(f"recall, 100,000 memories ({answered:.0%} answered)", warm, floor, faster=False)
    report("  a user's first recall", first, warm, faster=False)
    report("  ten times the other users' data", apart(recall, crowded)[1], warm, faster=False)
    for name, valid_now in ("audience", False), ("audience and time", True):
        peer = apart(recall_with_chroma, chroma, valid_now)
        report(f"  sentence-transformers + Chroma, where {name}", peer, warm)

    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(store, scratch)
    repeated, after_own, after_other = apart(recall_after_writes, scratch)
    report("recall again, with no write between", repeated)
    report("  after this process wrote", after_own, repeated, faster=False)
    report("  after another process wrote", after_other, repeated, faster=False)
