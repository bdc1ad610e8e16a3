"""mem0's side of the comparison. It runs in an environment of its own, with telemetry off."""

import json
import sys
from importlib.metadata import version

from mem0 import Memory

from .measure import timed

job = json.load(sys.stdin)
float32 = {"model_kwargs": {"dtype": "float32"}}
memory = Memory.from_config(
    {
        "embedder": {
            "provider": "huggingface",
            "config": {"model": job["model"], "model_kwargs": float32},
        },
        "vector_store": {
            "provider": "qdrant",
            "config": {"path": f"{job['folder']}/qdrant", "embedding_model_dims": 384},
        },
        # It builds a client for an LLM even though infer=False never calls one.
        "llm": {"provider": "openai", "config": {"api_key": "unused"}},
        "history_db_path": f"{job['folder']}/history.db",
    }
)


def load(user: str) -> None:
    turns = job["turns"][user]
    messages = [{"role": "user", "content": f"{t['speaker']}: {t['text']}"} for t in turns]
    memory.add(messages, user_id=user, infer=False)


def recall(asked: list[str]) -> None:
    memory.search(asked[1], top_k=10, filters={"user_id": asked[0]})


memory.add("warm-up", user_id="warm-up", infer=False)
recall(["warm-up", "warm-up"])
timings = {"load": timed(load, job["turns"]), "recall": timed(recall, job["asked"])}
mode = "hybrid" if memory.vector_store._get_bm25_encoder() else "dense only"
print(json.dumps({"name": f"mem0 {version('mem0ai')}, {mode}", **timings}))
