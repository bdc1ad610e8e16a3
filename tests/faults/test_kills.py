"""`kill -9` at seeded moments. With those of the two other files, the long form makes 1,000."""

import itertools
import json
import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from memvec.ingest import ingest
from sqlalchemy import inspect

from memvec.index import saved_rows
from memvec.index.chroma import embedded
from memvec.index.chroma import folder as chroma_folder
from memvec.ledger import migrations
from memvec.ledger.sqlite import SqliteDatabase
from tests.embedded.fill import DUMPS, open_at
from tests.faults.processes import (
    attached,
    caller,
    count_statements,
    die_at_statement,
    kills,
    moments,
    open_store,
)
from tests.faults.samples import ME, MirrorEmbedder, fill, integrity, traces_of, unfound, word
from tests.support import contents_of, texts

KILLS_PER_STORE = 20
"""Each check reads the whole store, which each victim adds to."""


class Journal:
    """What a process was about to do, and which of those calls returned."""

    def __init__(self, path):
        self.path = path
        path.write_bytes(b"")

    def attempt(self, call, *, added=(), removed=(), erased=()):
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps([list(added), list(removed), list(erased)]).encode() + b"\n")
            result = call()
            file.write(b"null\n")
        return result

    def is_in_a_call(self):
        return not self.path.read_bytes().endswith(b"null\n")

    def wait_for_a_call(self, worker):
        while not self.path.stat().st_size:
            assert not worker.finished(0.002), worker.result()

    def settle(self, before, found):
        """Check the texts that survived, and return those written and those erased.

        The call that was cut off may have happened or not, but only as a whole.
        """
        lines = [json.loads(line) for line in self.path.read_bytes().split(b"\n")[:-1]]
        expected, written, gone = set(before), set(), set()
        for step, acknowledged in itertools.zip_longest(lines[::2], range(len(lines) // 2)):
            if acknowledged is None and set(found) == expected:
                break
            added, removed, erased = map(set, step)
            expected = (expected | added) - removed - erased
            written, gone = written | added, gone | erased
        assert sorted(found) == sorted(expected)
        return written & expected, gone


def write_for_ever(journal, seed):
    rng, me = random.Random(seed), caller(attached())
    while True:
        text, batch = word(rng), [word(rng) for _ in range(rng.randrange(2, 12))]
        first = journal.attempt(lambda text=text: me.remember(text), added=[text])
        drafts = [{"text": each, "scope": "team:billing"} for each in batch]
        journal.attempt(lambda drafts=drafts: me.remember_many(drafts), added=batch)
        edit = {"id": first.id, "text": word(rng)}
        journal.attempt(lambda edit=edit: me.update(**edit), added=[edit["text"]], removed=[text])
        key, edited = {"key": word(rng)}, [edit["text"]]
        journal.attempt(lambda id=first.id, key=key: me.update(id, **key))
        journal.attempt(lambda id=first.id: me.withdraw(id), removed=edited)
        journal.attempt(lambda id=first.id: me.restore(id), added=edited)
        draft = {"text": word(rng), **key}
        journal.attempt(lambda d=draft: me.remember(**d), added=[draft["text"]], removed=edited)


def erase_for_ever(journal, seed):
    saved_rows.FEWEST_ROWS = 10  # Each build also saves the partition's terms in a file.
    rng, store = random.Random(seed), attached()
    me, leaver = caller(store), caller(store, "leaver")
    while True:
        store.build_indexes()
        for memory in rng.sample([each for each in me.list() if each.author == ME], 3):
            journal.attempt(lambda id=memory.id: me.forget(id), erased=[memory.text])
            text = word(rng)
            journal.attempt(lambda text=text: me.remember(text), added=[text])
        theirs = texts(leaver.list(scopes=["user"]))
        journal.attempt(lambda: store.erase_user("leaver", org="acme"), erased=theirs)
        text = word(rng)
        journal.attempt(
            lambda text=text: leaver.remember(text, readers=["user:ayse"]), added=[text]
        )


@pytest.mark.parametrize(
    ("work", "count", "threshold"),
    [(write_for_ever, kills(4, 370), 10_000), (erase_for_ever, kills(4, 240), 20)],
    ids=["writes", "erasures"],
)
def test_what_returned_survives(
    spawn, folder, tmp_path, rng, on_disk, landed, work, count, threshold
):
    inspector, erased_in_all = spawn(), 0
    for kill in range(count):
        if kill % KILLS_PER_STORE == 0:
            shutil.rmtree(folder, ignore_errors=True)
            with open_store(folder) as store:
                held = texts(fill(caller(store), rng, 30))
        # Alone, the next opener recovers the log. With a bystander, the store stays in use.
        bystander = spawn().attach(folder) if kill % 2 else None
        journal = Journal(tmp_path / "journal")
        victim = spawn().attach(folder, ann_threshold=threshold)
        journal.wait_for_a_call(victim.start(work, journal, rng.random()))
        assert not victim.finished(rng.uniform(0, 0.25)), victim.result()
        assert victim.kill()
        landed(in_a_call=journal.is_in_a_call())

        with open_store(folder) as store:
            me = caller(store)
            # Until the next write, recovery may still find the commit that was cut off.
            me.record_refusal("probe")
            found = texts(me.scan())
            written, erased = journal.settle(held, found)
            assert unfound(me, written) == []
            assert len(unfound(me, erased)) == len(erased)
            control = traces_of(found[:1])
            assert on_disk(traces_of(erased) | control).keys() == control.keys()
        if bystander:
            assert sorted(texts(bystander.call("list", limit=10_000))) == sorted(found)
            bystander.kill()
        assert inspector.run(integrity, folder) == "ok"
        held, erased_in_all = found, erased_in_all + len(erased)
    assert erased_in_all if work is erase_for_ever else len(held) > 30


@pytest.fixture
def kill_at(spawn, landed):
    def kill_at(moment, function, *args):
        victim = spawn()
        victim.run(die_at_statement, moment)
        assert victim.start(function, *args).died()
        landed(in_a_call=True)

    return kill_at


def load(folder, notes):
    with open_store(folder) as store:
        assert ingest(caller(store), notes).ok


def test_an_ingest_goes_on_where_it_was_killed(spawn, tmp_path, rng, kill_at):
    notes = tmp_path / "notes"
    notes.mkdir()
    rows = {number: word(rng) for number in range(230)}

    def save():
        table = [json.dumps({"id": f"r{n}", "text": text}) for n, text in rows.items() if n >= 20]
        (notes / "rows.jsonl").write_text("\n".join(table))
        for number in range(20):
            (notes / f"{number}.md").unlink(missing_ok=True)
            if number in rows:
                (notes / f"{number}.md").write_text(rows[number])

    save()
    first = tmp_path / "first"
    load(first, notes)
    for number in rng.sample(sorted(rows), 60):
        rows[number] = word(rng)
    rows |= {number: word(rng) for number in range(230, 340)}
    del rows[3], rows[100]
    save()

    def copy(name):
        with open_store(first) as store:
            store.backup(tmp_path / name)
        return tmp_path / name

    statements = spawn().run(count_statements, load, copy("whole"), notes)
    for moment in moments(rng, statements, kills(2, 50)):
        folder = copy(f"killed-{moment}")
        kill_at(moment, load, folder, notes)
        load(folder, notes)
        with open_store(folder) as store:
            me = caller(store)
            assert sorted(texts(me.scan())) == sorted(rows.values())
            assert all(text in texts(me.recall(text)) for text in rng.sample([*rows.values()], 20))


def create(folder):
    open_store(folder).close()


def test_a_store_killed_while_it_is_created_opens(spawn, tmp_path, rng, kill_at):
    statements = spawn().run(count_statements, create, tmp_path / "whole")
    for moment in moments(rng, statements, kills(3, 20)):
        folder = tmp_path / f"killed-{moment}"
        kill_at(moment, create, folder)
        with open_store(folder) as store:
            assert unfound(caller(store), texts(fill(caller(store), rng, 1))) == []
        assert not list(folder.glob("*.new*"))


def migrate(folder):
    """Open a store as a later release would, whose step fails if it was ever half applied."""

    def step(_, connection):
        connection.exec_driver_sql("ALTER TABLE versions ADD COLUMN later INTEGER")
        for remainder in range(10):
            connection.exec_driver_sql(f"UPDATE versions SET later = 1 WHERE id % 10 = {remainder}")
        connection.exec_driver_sql("CREATE TABLE later AS SELECT id FROM versions WHERE later")

    migrations.STEPS.append(("a later step", step))
    database = SqliteDatabase.open(folder)
    with database.read() as connection:
        assert "later" in inspect(connection).get_table_names()
        migrated = connection.exec_driver_sql("SELECT count(*) FROM later").scalar()
    database.close()
    return migrated


def test_a_migration_is_whole_or_absent(spawn, tmp_path, rng, kill_at):
    with open_store(tmp_path / "old") as old:
        held = texts(fill(caller(old), rng, 40))
        old.backup(tmp_path / "whole")
        statements = spawn().run(count_statements, migrate, tmp_path / "whole")
        for moment in moments(rng, statements, kills(3, 15)):
            folder = tmp_path / f"killed-{moment}"
            old.backup(folder)
            kill_at(moment, migrate, folder)
            successor = spawn()
            assert successor.run(migrate, folder) == len(held)
            assert successor.attach(folder).run(unfound_here, held) == []
            successor.kill()


def upgrade(folder):
    open_at(folder).close()


def upgraded_contents(folder):
    with open_at(folder) as store:
        return [contents_of(caller(store, user)) for user in ("ayse", "berk")]


def test_a_store_of_the_first_format_outlives_a_killed_upgrade(spawn, tmp_path, rng, kill_at):
    def old(name):
        (tmp_path / name).mkdir()
        with closing(sqlite3.connect(tmp_path / name / "ledger.db")) as ledger:
            ledger.executescript((DUMPS / "1.sql").read_text(encoding="utf-8"))
            ledger.execute("PRAGMA journal_mode=WAL")
        return tmp_path / name

    expected = upgraded_contents(old("whole"))
    statements = spawn().run(count_statements, upgrade, old("counted"))
    for moment in moments(rng, statements, kills(2, 30)):
        kill_at(moment, upgrade, folder := old(f"killed-{moment}"))
        assert upgraded_contents(folder) == expected


def unfound_here(wanted):
    return unfound(caller(attached()), wanted)


def reindex(folder):
    with open_store(folder) as store:
        store.reindex(embedder=MirrorEmbedder("test/other"))


def test_a_change_of_model_is_whole_or_absent(spawn, tmp_path, rng, kill_at):
    with open_store(tmp_path / "old") as old:
        held = texts(fill(caller(old), rng, 10))
        old.backup(tmp_path / "whole")
        statements = spawn().run(count_statements, reindex, tmp_path / "whole")
        for moment in moments(rng, statements, kills(2, 15)):
            folder = tmp_path / f"killed-{moment}"
            old.backup(folder)
            kill_at(moment, reindex, folder)
            with open_store(folder, embedder=None) as store:
                recorded = store.embedder.name
            with open_store(folder, embedder=MirrorEmbedder(recorded)) as store:
                assert unfound(caller(store), held) == []


def index_for_ever(journal, seed):
    chroma_folder._HNSW["sync_threshold"] = 20  # Every batch ends in a flush.
    embedded.DEBOUNCE_SECONDS = 0
    rng, store = random.Random(seed), attached()
    while True:
        drafts = [{"text": word(rng)} for _ in range(25)]
        added = [draft["text"] for draft in drafts]
        journal.attempt(lambda drafts=drafts: caller(store).remember_many(drafts), added=added)
        assert store.build_indexes() == 1


def wait_for_a_flush(folder, victim):
    """Return as soon as Chroma writes to a file of its graph that already holds vectors."""
    while not (graphs := list(folder.glob("index/*/*/index_metadata.pickle"))):
        assert not victim.finished(0.005), victim.result()
    header = graphs[0].with_name("header.bin")
    before = header.stat().st_mtime_ns
    while header.stat().st_mtime_ns == before:
        assert not victim.finished(), victim.result()


def test_a_kill_in_chromas_flush_hides_nothing(spawn, folder, tmp_path, rng, landed):
    for kill in range(kills(2, 40)):
        if kill % KILLS_PER_STORE == 0:
            shutil.rmtree(folder, ignore_errors=True)
            with open_store(folder) as store:
                held = texts(fill(caller(store), rng, 100))
        journal = Journal(tmp_path / "journal")
        victim = spawn().attach(folder, ann_threshold=50)
        wait_for_a_flush(folder, victim.start(index_for_ever, journal, rng.random()))
        time.sleep(rng.choice([0, 0, 0.0005]))
        assert victim.kill()
        landed(in_a_call=True)
        with open_store(folder, ann_threshold=50) as store:
            me = caller(store)
            found = texts(me.scan())
            written, _ = journal.settle(held, found)
            assert store.build_indexes() == 1
            assert me.index_health()[0].indexed == len(found)
            assert unfound(me, [*written, *rng.sample(held, 40)]) == []
            # The next victim then builds an index of its own, with its own flush interval.
            me.forget(me.remember(word(rng)).id)
        held = found
