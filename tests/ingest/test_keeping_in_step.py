import os
import shutil
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest
from memvec.ingest import ingest, watch

import memvec
from tests.ingest.support import day, held, messages, the
from tests.support import files_holding


@pytest.fixture
def loaded(me, notes, clock):
    notes.write("lunch.md", "Lunch is at noon")
    notes.write("sub/rent.md", "---\nname: rent\nupdated: 2026-03-01\n---\nRent is 900")
    ingest(me, notes)
    clock.advance(hours=1)
    return notes


def test_a_second_run_changes_and_embeds_nothing(me, loaded, embedder):
    before, embedded = list(me.scan()), list(embedder.documents)
    (loaded / "lunch.md").touch()
    report = ingest(me, loaded)
    assert (report.unchanged, report.changes) == (2, [])
    assert (list(me.scan()), embedder.documents) == (before, embedded)


def test_saving_with_other_line_ends_is_no_edit(me, loaded):
    before = list(me.scan())
    loaded.write("sub/rent.md", (loaded / "sub/rent.md").read_text().replace("\n", "\r\n"))
    ingest(me, loaded)
    assert list(me.scan()) == before


def test_rewrapping_a_note_does_not_make_it_fresh(me, loaded, clock):
    loaded.write("lunch.md", "Lunch is \nat noon", modified=clock.now)
    ingest(me, loaded)
    assert day(the(me, "is \nat")) == "2026-06-01"


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("2026-04-01", "2026-04-01"),
        ("2026-03-01", "2026-12-31"),
        ("2025-01-01", "2026-12-31"),
        ("2031-01-01", "2026-06-01"),
    ],
)
def test_an_edit_is_the_current_version_whatever_its_date(me, loaded, stated, expected):
    old = the(me, "Rent")
    loaded.write("sub/rent.md", f"---\nname: rent\nupdated: {stated}\n---\nRent is 950")
    assert ingest(me, loaded).updated == 1
    assert (me.get(old.id).text, day(me.get(old.id))) == ("Rent is 950", expected)
    assert [version.text for version in me.history(old.id)] == ["Rent is 900", "Rent is 950"]


@pytest.mark.parametrize("stated", ["2026-02-01", "2026-04-01"])
def test_a_corrected_date_is_followed(me, loaded, stated):
    loaded.write("sub/rent.md", f"---\nname: rent\nupdated: {stated}\ntags: home\n---\nRent is 900")
    assert ingest(me, loaded, scope="team:billing").ok
    assert (day(the(me, "Rent")), the(me, "Rent").tags) == (stated, ("home",))


def test_future_dates_keep_no_note_out_of_recall(me, notes):
    notes.write("a.md", "---\ndate: 2031-01-01\n---\na")
    notes.write("2031-01-01 plan.md", "b")
    notes.write("c.md", "c", modified=datetime(2031, 1, 1, tzinfo=UTC))
    ingest(me, notes)
    assert held(me) == ["a", "b", "c"]


def test_an_ambiguous_date_is_named_and_can_be_settled(me, notes):
    notes.write("a.md", "---\ndate: 01/02/2024\n---\nRent")
    assert "'01/02/2024' is ambiguous" in messages(ingest(me, notes).failed)
    ingest(me, notes, date_order="dmy")
    assert day(the(me)) == "2024-02-01"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_dates_a_clone_but_not_an_uncommitted_edit(me, notes):
    def git(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=notes, check=True, capture_output=True)

    for name in ("kept", "moved", "edited"):
        notes.write(f"{name}.md", name)
    git("init")
    git("add", ".")
    git("commit", "-m", "notes", "--date", "2025-05-05T12:00:00Z")
    git("mv", "moved.md", "elsewhere.md")
    git("commit", "-m", "move", "--date", "2025-09-09T12:00:00Z")
    notes.write("edited.md", "edited again")
    ingest(me, notes)
    assert {memory.text: day(memory) for memory in me.scan()} == {
        "kept": "2025-05-05",
        "moved": "2025-05-05",
        "edited again": "2026-06-01",
    }


def test_a_renamed_note_keeps_its_identity_and_date(me, loaded):
    old = the(me, "Lunch")
    (loaded / "lunch.md").rename(loaded / "sub/meals.md")
    assert ingest(me, loaded).renamed == 1
    new = the(me, "Lunch")
    assert (new.id, new.at, new.name) == (old.id, old.at, "meals")
    assert new.source == str(loaded / "sub/meals.md")
    assert ingest(me, loaded).changes == []


def test_a_named_note_is_followed_through_a_rename_with_an_edit(me, loaded):
    old = the(me, "Rent")
    (loaded / "sub/rent.md").unlink()
    loaded.write("flat.md", "---\nname: rent\n---\nRent is 950")
    ingest(me, loaded)
    assert the(me, "Rent").id == old.id


def test_a_moved_folder_is_not_loaded_twice(me, loaded, tmp_path):
    ids = {memory.id for memory in me.scan()}
    ingest(me, loaded.path.rename(tmp_path / "moved"))
    assert {memory.id for memory in me.scan()} == ids


def test_a_deleted_note_keeps_its_history_and_can_come_back(me, loaded, clock):
    old = the(me, "Lunch")
    (loaded / "lunch.md").unlink()
    assert messages(ingest(me, loaded).changes) == "lunch.md: removed"
    assert held(me) == ["Rent is 900"]
    assert me.history(old.id)[0].text == old.text
    clock.advance(days=1)
    loaded.write("lunch.md", old.text, modified=clock.now)
    assert ingest(me, loaded).restored == 1
    assert (the(me, "Lunch").id, the(me, "Lunch").at) == (old.id, old.at)


@pytest.mark.parametrize(("name", "content"), [("lunch.md", ""), (".memvecignore", "lunch.*")])
def test_an_emptied_or_newly_ignored_note_leaves_recall(me, loaded, name, content):
    loaded.write(name, content)
    ingest(me, loaded)
    assert held(me) == ["Rent is 900"]


def test_a_forgotten_note_stays_out_until_its_file_changes(me, loaded, store):
    me.forget(the(me, "Lunch").id)
    assert files_holding(store.path, b"unch") == []
    ingest(me, loaded)
    (loaded / "lunch.md").rename(loaded / "meals.md")
    ingest(me, loaded, scope="team:billing")
    assert held(me) == ["Rent is 900"]
    loaded.write("meals.md", "Lunch is at one")
    ingest(me, loaded)
    assert held(me) == ["Lunch is at one", "Rent is 900"]


def test_an_edit_in_memvec_stands_until_the_file_changes_that_field(me, loaded):
    me.update(the(me, "Lunch").id, "Lunch is at one", kind="project")
    loaded.write("lunch.md", "---\ntags: food\n---\nLunch is at noon")
    ingest(me, loaded)
    assert the(me, "Lunch is at one").tags == ("food",)
    loaded.write("lunch.md", "Lunch is at two")
    ingest(me, loaded)
    assert (the(me, "Lunch is at two").kind, the(me, "Lunch").tags) == ("project", ())


@pytest.mark.parametrize("vanish", ["empty", "missing"])
def test_a_vanished_folder_removes_nothing_without_the_flag(me, loaded, tmp_path, vanish):
    loaded.path.rename(tmp_path / "unmounted")
    if vanish == "empty":
        loaded.path.mkdir()
    assert "--allow-empty" in messages(ingest(me, loaded).failed)
    assert len(held(me)) == 2
    assert ingest(me, loaded, allow_empty=True).removed == 2
    assert held(me) == []


def test_a_path_that_never_existed_is_an_error(me, tmp_path):
    with pytest.raises(memvec.InvalidInput, match="does not exist"):
        ingest(me, tmp_path / "typo")
    with pytest.raises(memvec.InvalidInput, match="not exist" if os.name == "nt" else "too long"):
        ingest(me, tmp_path / ("x" * 400))


def test_an_unreadable_subfolder_keeps_its_notes(me, loaded, monkeypatch):
    # Permission bits do not bind root, whom CI may run as.
    def iterdir(folder, original=Path.iterdir):
        if folder.name == "sub":
            raise PermissionError(13, "Permission denied")
        return original(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert messages(ingest(me, loaded).failed) == "sub: cannot be read: Permission denied"
    assert len(held(me)) == 2


def test_a_bad_file_keeps_its_last_version_and_stops_no_other(me, loaded):
    loaded.write("lunch.md", bytes(range(256)) * 8)
    loaded.write("long-name.md", f"---\nname: {'x' * 2000}\n---\nRefused by the store")
    loaded.write("new.md", "New")
    for _ in range(2):
        report = ingest(me, loaded)
        assert [notice.path for notice in report.failed] == ["long-name.md", "lunch.md"]
        assert held(me) == ["Lunch is at noon", "New", "Rent is 900"]


def test_every_way_to_name_a_note_leads_to_one_memory(me, loaded, monkeypatch):
    monkeypatch.chdir(loaded / "sub")
    for path in ("..", ".", "rent.md", f"{loaded.path}/sub/../"):
        assert ingest(me, path).changes == []
    assert len(held(me)) == 2


def test_a_link_to_a_folder_leads_to_the_same_memories(me, loaded, tmp_path):
    with suppress(OSError):
        (tmp_path / "link").symlink_to(loaded.path, target_is_directory=True)
    if not (tmp_path / "link").is_symlink():
        pytest.skip("making a link takes a privilege on Windows")
    assert ingest(me, tmp_path / "link").changes == []
    assert len(held(me)) == 2


def test_a_part_of_a_folder_answers_for_itself_only(me, loaded):
    (loaded / "lunch.md").unlink()
    loaded.write("sub/gas.md", "Gas is 40")
    ingest(me, loaded / "sub")
    assert len(held(me)) == 3
    assert messages(ingest(me, loaded).changes) == "lunch.md: removed"


def test_equal_file_names_in_two_folders_do_not_collide(me, loaded, make_folder):
    other = make_folder("other")
    other.write("lunch.md", "Lunch is at noon")
    ingest(me, other)
    other.write("lunch.md", "Lunch is at one")
    ingest(me, other)
    assert held(me) == ["Lunch is at noon", "Lunch is at one", "Rent is 900"]


def test_a_memory_that_only_cites_a_file_is_left_alone(me, notes):
    me.remember("My own remark", source=str(notes.write("a.md", "The note")))
    ingest(me, notes)
    assert held(me) == ["My own remark", "The note"]


def test_a_dry_run_reports_the_real_run_and_writes_nothing(me, loaded):
    (loaded / "lunch.md").unlink()
    loaded.write("new.md", "New")
    before = list(me.scan())
    planned = ingest(me, loaded, dry_run=True)
    ingest(me, loaded, dry_run=True, scope="team:billing")
    assert list(me.scan()) == before
    assert ingest(me, loaded).changes == planned.changes != []


@pytest.mark.slow
@pytest.mark.parametrize("calls", range(1, 8))
def test_an_interrupted_run_resumes(me, loaded, monkeypatch, embedder, calls):
    def dying(namespace, changes, left=iter(range(calls)), save=me.set_bookmarks):  # noqa: B008
        if next(left, None) is None:
            raise KeyboardInterrupt
        save(namespace, changes)

    old = the(me, "Lunch")
    (loaded / "lunch.md").rename(loaded / "meals.md")
    for number in range(110):
        loaded.write(f"n{number:03}.md", f"Note {number}")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(me, "set_bookmarks", dying)
        ingest(me, loaded)
    (loaded / "n000.md").unlink()
    loaded.write("n001.md", "Edited")
    assert ingest(me, loaded).ok
    notes = [f"Note {number}" for number in range(2, 110)]
    assert held(me) == sorted(["Edited", old.text, "Rent is 900", *notes])
    assert the(me, "Lunch").id == old.id
    assert len(embedder.documents) == len(set(embedder.documents))


@pytest.mark.parametrize("change", ["edit", "delete", "share"])
def test_a_change_that_is_undone_after_a_crash(me, teammate, loaded, monkeypatch, change):
    def dying(*arguments, name):
        getattr(type(me), name)(me, *arguments)
        raise KeyboardInterrupt

    if change == "edit":
        loaded.write("lunch.md", "Lunch is at one")
    elif change == "delete":
        (loaded / "lunch.md").unlink()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for name in ("update_many", "withdraw"):
            patch.setattr(me, name, partial(dying, name=name))
        ingest(me, loaded, scope="team:billing" if change == "share" else None)
    loaded.write("lunch.md", "Lunch is at noon")
    ingest(me, loaded, scope="user")
    assert (held(me), held(teammate)) == (["Lunch is at noon", "Rent is 900"], [])


def test_credentials_are_redacted_and_reported(me, notes, store):
    secret = "Tr0ub4dor3xyz"
    file = notes.write("wifi.md", f"---\npassword: {secret}\n---\nThe password is #{secret}")
    notes.write("logins.csv", f"site,password\nrouter,{secret}\nshop,swordfish\n")
    notes.write("env.csv", f"Setting,Value\nDB_PASSWORD,{secret}\n")
    named = [each.path for each in ingest(me, notes).warnings if "redacted" in each.message]
    assert named == ["env.csv", "logins.csv", "wifi.md"]
    assert files_holding(store.path, secret.encode()) + files_holding(store.path, b"swordf") == []
    assert secret in file.read_text()


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_file_names_with_control_characters_or_broken_encoding(me, notes):
    notes.write("a\x1b[2J\n.md", "first")
    notes.write(os.fsdecode(b"caf\xe9.md"), "second")
    assert ingest(me, notes).added == ingest(me, notes).unchanged == 2


def test_watch_follows_edits(me, loaded):
    stop = threading.Event()
    give_up = threading.Timer(30, stop.set)
    give_up.start()
    try:
        reports = watch(me, loaded, stop=stop)
        assert next(reports).unchanged == 2
        for text in ("Lunch is at one", "Lunch is at two"):
            loaded.write("lunch.md", text)
            assert next(reports).updated == 1
            assert the(me, "Lunch").text == text
    finally:
        give_up.cancel()
        reports.close()


def test_the_newest_notes_load_first_and_progress_counts_tokens(me, notes, embedder, monkeypatch):
    monkeypatch.setattr("memvec.ingest.sync.writer.BATCH_ITEMS", 1)
    notes.write("a.md", "---\ndate: 2026-01-01\n---\n" + "the oldest and the longest " * 100)
    notes.write("b.md", "newest", modified=datetime(2026, 9, 1, tzinfo=UTC))
    notes.write("2026-05-01.md", "middle")
    steps = []
    ingest(me, notes, on_progress=lambda done, total: steps.append((held(me), done / total)))
    assert [texts for texts, _ in steps[1:3]] == [["newest"], ["middle", "newest"]]
    assert steps[2][1] < 0.05 < steps[3][1] == 1
