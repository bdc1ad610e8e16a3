"""An agent plans, is killed in the middle of its work, and resumes with every decision intact.

    python examples/kill_and_resume.py

The agent is scripted, so this needs no language model or API key.
"""

import subprocess
import sys
import tempfile
import time

import memvec

PLAN = [
    {
        "task": "Choose the target database",
        "decision": "Invoices move to PostgreSQL 17",
        "reason": "refunds need transactions across tables",
        "evidence": "the schema loads on a 17.2 test instance",
    },
    {
        "task": "Copy the invoices",
        "decision": "Copy in batches of 5,000 rows",
        "reason": "larger batches lock the table for over a second",
        "evidence": "both databases count 1,204,311 rows",
    },
    {
        "task": "Switch the traffic",
        "decision": "Keep the old database read-only for 14 days",
        "reason": "month-end reports still query it",
        "evidence": "the smoke tests pass against the new database",
    },
]
BUSY = "copying..."


def work(session, *, hang_at=None):
    """Carry out whatever of the plan is still open. Running it again repeats nothing."""
    tasks = [session.open_task(step["task"]) for step in PLAN]
    for step, task in zip(PLAN, tasks, strict=True):
        if not task.is_open:
            continue
        session.decide(step["decision"], step["reason"])
        session.update_task(task, note="decided how; now carrying it out")
        if task.title == hang_at:
            print(BUSY, flush=True)
            time.sleep(600)
        session.finish_task(task, evidence=step["evidence"])
        print(f"done: {task.title}", flush=True)


def first_run(folder):
    with memvec.open(folder) as store:
        work(store.as_user("ayse").session("invoice-migration"), hang_at="Copy the invoices")


def kill_the_first_run(folder):
    command = [sys.executable, __file__, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
        for line in agent.stdout:
            print(line, end="")
            if line.strip() == BUSY:
                agent.kill()  # SIGKILL: it gets no chance to save anything.
                print("\n*** killed ***\n")


def second_run(folder):
    with memvec.open(folder) as store:
        me = store.as_user("ayse")
        session = me.session(me.sessions()[0].name)
        state = session.resume()
        print(f"Resuming {state.session}, which stopped at: {state.stopped_at.title}")
        print(f"Decisions intact: {len(state.decisions)}\n")
        print(session.context("What is left to do?", budget=500).text, end="\n\n")
        work(session)
        state = session.resume()
        print(f"\n{len(state.decisions)} decisions, {len(state.open_tasks)} open tasks")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        first_run(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            kill_the_first_run(scratch)
            second_run(scratch)
