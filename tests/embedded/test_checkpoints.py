"""The embedded ledger's write lock: what holds it, and for how long."""

from contextlib import ExitStack

from filelock import FileLock, Timeout
from sqlalchemy import event

from memvec.ledger.sqlite_connections import Handle


def is_held(file):
    try:
        with FileLock(file, timeout=0):
            return False
    except Timeout:
        return True


def test_commits_checkpoints_and_rewrites_all_hold_one_lock(store, me):
    """SQLite before 3.51.3 can lose a commit that meets a checkpoint."""
    lock, seen = store.path / "write.lock", set()

    def note(statement):
        if statement.startswith(("BEGIN IMMEDIATE", "COMMIT", "VACUUM", "PRAGMA wal_checkpoint")):
            seen.add((statement, is_held(lock)))

    def trace(handle, *_):
        handle.set_trace_callback(note)

    event.listen(store._engine.database.engine, "checkout", trace)
    me.forget(me.remember("Pro costs $30").id)
    store.reindex()

    statements = ["BEGIN IMMEDIATE", "COMMIT", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"]
    assert seen == {(each, True) for each in statements}
    assert not is_held(lock)


def test_one_long_reader_does_not_make_an_erasure_hold_writers_for_longer(store, me, monkeypatch):
    memory, turns, waiting = me.remember("Pro costs $30"), [], Handle.waiting
    with ExitStack() as reading:
        reader = reading.enter_context(store._engine.database.read())
        reader.exec_driver_sql("SELECT * FROM settings").all()

        def note(handle, seconds):
            turns.append(seconds)
            if len(turns) == 6:
                reading.close()
            return waiting(handle, seconds)

        monkeypatch.setattr(Handle, "waiting", note)
        me.forget(memory.id)

    assert len(turns) > 6
    assert len(set(turns[:6])) == 1


def test_a_batch_is_saved_in_few_statements(store, me):
    """A writer that holds the lock waits for the interpreter after each one."""
    statements = []

    def trace(handle, *_):
        handle.set_trace_callback(statements.append)

    event.listen(store._engine.database.engine, "checkout", trace)
    me.remember_many({"text": f"note {number}"} for number in range(300))

    assert 0 < sum(each.startswith("INSERT") for each in statements) < 50
