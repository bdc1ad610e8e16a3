"""Measures memvec beside its peers. docs/measurements.md has the method and the figures."""

import argparse
import os
import tempfile
from pathlib import Path

from . import cold_start, conversations, growth, many_users, million

PARTS = ["cold", "conversations", "growth", "users", "million"]

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("--only", action="append", choices=PARTS, help="run this part; repeatable")
parser.add_argument("--work", type=Path, help="keep the large stores here for the next run")
parser.add_argument("--locomo", type=Path, help="a LoCoMo file, for the conversations part")
parser.add_argument("--mem0-python", type=Path, help="the Python of an environment with mem0ai")
options = parser.parse_args()
parts = options.only or PARTS

with tempfile.TemporaryDirectory() as scratch:
    work = options.work or Path(scratch)
    if "cold" in parts:
        cold_start.run()
    if "conversations" in parts and options.locomo:
        conversations.run(options.locomo, options.mem0_python)
    elif "conversations" in parts:
        print("The conversations part is left out: it needs --locomo FILE.")
    if "growth" in parts:
        growth.run()
    if "users" in parts:
        many_users.run(work)
    if "million" in parts:
        million.run(work)
