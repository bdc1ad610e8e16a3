import json

from memvec.ingest import ingest

from tests.ingest.support import TEAM, day, held, the


def ids(caller):
    return {memory.text: memory.id for memory in caller.scan()}


def test_rows_are_followed_through_insertions_and_reordering(me, notes, embedder):
    notes.write("a.csv", "text\nalpha\nbeta\ngamma\n")
    ingest(me, notes)
    before = ids(me)
    notes.write("a.csv", "text\nnew\ngamma\nalpha\n")
    report = ingest(me, notes)
    assert (report.added, report.unchanged, report.removed) == (1, 2, 1)
    assert ids(me).items() > {(text, before[text]) for text in ("alpha", "gamma")}
    assert len(embedder.documents) == 4


def test_a_row_with_an_id_gets_a_new_version(me, notes):
    notes.write("a.jsonl", '{"id": 7, "text": "Rent is 900", "date": "2026-03-01"}')
    ingest(me, notes)
    notes.write("a.jsonl", '{"id": 7, "text": "Rent is 950", "date": "2026-03-01"}')
    ingest(me, notes)
    assert [each.text for each in me.history(the(me).id)] == ["Rent is 900", "Rent is 950"]


def test_a_forgotten_row_stays_out_when_ids_are_renumbered(me, notes):
    notes.write("a.csv", "id,text\n1,secret\n2,other\n")
    ingest(me, notes)
    me.forget(the(me, "secret").id)
    notes.write("a.csv", "id,text\n1,new\n2,secret\n3,other\n")
    ingest(me, notes)
    assert held(me) == ["new", "other"]


def test_rows_of_equal_text_stay_apart(me, notes):
    rows = [f"Backup ran,2026-03-0{number}\n" for number in range(1, 5)]
    notes.write("a.csv", "text,date\n" + "".join(rows[:3]))
    ingest(me, notes)
    notes.write("a.csv", "text,date\n" + "".join([rows[3], *rows]))
    ingest(me, notes)
    assert sorted(map(day, me.scan())) == [f"2026-03-0{number}" for number in range(1, 5)]


def test_a_row_that_breaks_removes_nothing(me, notes):
    notes.write("a.csv", "text,date\nalpha,2026-03-01\n")
    ingest(me, notes)
    notes.write("a.csv", "text,date\nalpha,soon\nbeta,2026-03-01\n")
    assert not ingest(me, notes).ok
    assert not ingest(me, notes).ok
    assert held(me) == ["alpha", "beta"]


def test_a_row_can_narrow_its_audience(me, teammate, notes):
    notes.write("a.csv", "text,scope\nours,\nmine,private\n")
    ingest(me, notes, scope=TEAM)
    assert held(teammate) == ["ours"]


def test_a_file_remembers_its_column_mapping(me, notes):
    file = notes.write("faq.csv", "Q,A\nRefunds?,Within 30 days\n")
    ingest(me, file, columns={"text": "A", "name": "Q"})
    notes.write("faq.csv", "Q,A\nRefunds?,Within 14 days\n")
    assert ingest(me, notes).updated == 1
    assert (the(me).name, the(me).text) == ("Refunds?", "Within 14 days")


def test_a_growing_chat_keeps_its_turns_in_order(me, notes):
    def save(*texts):
        notes.write("chat.json", json.dumps([{"role": "user", "content": each} for each in texts]))
        return ingest(me, notes)

    save("ok", "I moved", "ok")
    assert save("Hi", "ok", "I moved", "ok", "Bye").added == 2
    turns = sorted(me.scan(thread=the(me, "Hi").thread), key=lambda turn: turn.position)
    assert [turn.text for turn in turns] == ["Hi", "ok", "I moved", "ok", "Bye"]
