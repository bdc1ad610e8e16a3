"""Bulk load and recall on LoCoMo, against sentence-transformers alone and against mem0."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from memvec.eval import read_suite

import memvec

from .measure import Timing, apart, report, seconds, timed

Conversations = dict[str, list[dict[str, Any]]]
_CONVERSATIONS = 3
_QUESTIONS = 300


def read(locomo: Path) -> tuple[Conversations, list[tuple[str, str]]]:
    suite = read_suite(locomo)
    turns: Conversations = {}
    for each in suite.records:
        turn = {
            "text": each.text,
            "speaker": each.speaker,
            "thread": each.thread,
            "at": str(each.at),
        }
        turns.setdefault(each.caller.user, []).append(turn)
    turns = dict(list(turns.items())[:_CONVERSATIONS])
    asked = [
        (each.caller.user, each.query) for each in suite.questions if each.caller.user in turns
    ]
    return turns, asked[:: max(len(asked) // _QUESTIONS, 1)]


def with_memvec(turns: Conversations, asked: list[tuple[str, str]]) -> list[Timing]:
    with tempfile.TemporaryDirectory() as folder, memvec.open(folder) as store:
        store.embedder.warm()
        store.as_user("warm-up").remember("warm-up")
        return [
            timed(lambda user: store.as_user(user).remember_many(turns[user]), turns),
            timed(lambda each: store.as_user(each[0]).recall(each[1], 10), asked),
            timed(lambda each: store.embedder.embed_query(each[1]), asked),
        ]


def encode_alone(turns: Conversations) -> Timing:
    """At whichever batch size is quickest here."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(memvec.DEFAULT_MODEL, model_kwargs={"dtype": "float32"})
    model.encode(["warm-up"])
    texts = [[f"{turn['speaker']}\n{turn['text']}" for turn in each] for each in turns.values()]
    return min(
        Timing.of(
            [seconds(lambda t, n=size: model.encode(t, batch_size=n), each) for each in texts]
        )
        for size in (16, 32, 64)
    )


def with_mem0(python: Path, turns: Conversations, asked: list[tuple[str, str]]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        job = {"model": memvec.DEFAULT_MODEL, "folder": folder, "turns": turns, "asked": asked}
        answer = subprocess.check_output(
            [python, "-m", "benchmarks.speed.mem0_peer"],
            input=json.dumps(job),
            text=True,
            env=os.environ | {"MEM0_TELEMETRY": "False", "MEM0_DIR": folder},
        )
    result: dict[str, Any] = json.loads(answer.splitlines()[-1])
    return result


def run(locomo: Path, mem0_python: Path | None) -> None:
    turns, asked = read(locomo)
    load, recall, floor = apart(with_memvec, turns, asked)
    report(f"loading a conversation ({sum(map(len, turns.values())) // len(turns)} turns)", load)
    report("  sentence-transformers' encode alone", apart(encode_alone, turns), load)
    peer = with_mem0(mem0_python, turns, asked) if mem0_python else None
    if peer:
        report(f"  {peer['name']}", Timing(*peer["load"]), load)
    report("embedding the query alone", floor)
    report("recall in a conversation", recall, floor, faster=False)
    if peer:
        report(f"  {peer['name']}", Timing(*peer["recall"]), recall)
