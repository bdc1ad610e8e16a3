from itertools import pairwise
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import FILLER, texts


def turns(thread, *lines):
    pairs = (line.split(": ") for line in lines)
    return [{"text": text, "speaker": speaker, "thread": thread} for speaker, text in pairs]


def test_an_answer_is_found_through_its_question(me):
    chat = turns("chat", "Ana: Which instrument do you play?", "Bo: Cello, mostly")
    me.remember_many([*chat, *FILLER])
    assert "Cello, mostly" in texts(me.recall("Which instrument does he play?", k=2))


def test_a_long_turn_on_another_subject_does_not_outrank_its_neighbours(me):
    other = (
        "Our last parcel came with its corners crushed, and two of the mugs inside were broken. "
    )
    chat = turns(
        "chat",
        "user: We are on the Starter plan",
        "assistant: The Business plan has more seats",
        f"user: {other * 2}",
        "assistant: Any plan covers that",
    )
    me.remember_many([*FILLER[:30], *chat])
    assert all("plan" in text for text in texts(me.recall("plan", k=3)))


def test_the_named_speaker_comes_first(me):
    for speaker in "Ana", "user", "assistant":
        me.remember("Hiking is a favourite hobby", speaker=speaker, thread=speaker)
    assert me.recall("What is Ana's favourite hobby?")[0].memory.speaker == "Ana"
    assert me.recall("What is my favourite hobby?")[0].memory.speaker == "user"


def test_a_note_is_not_buried_by_chat_on_its_subject(me):
    chat = turns("chat", *(f"Ana: we talked about the refund window on day {n}" for n in range(8)))
    me.remember_many([*chat, *FILLER, {"text": "The refund window is 14 days"}])
    assert me.recall("How many days is the refund window?")[0].memory.thread is None


def test_a_day_is_found_by_its_date_alone(me):
    me.remember_many({**each, "at": "2026-01-01"} for each in FILLER)
    me.remember("Fixed boiler", at="2026-12-30")
    assert texts(me.recall("What happened yesterday?", k=1)) == ["Fixed boiler"]


def test_one_long_note_does_not_crowd_out_the_other_memories(me):
    me.remember("\n\n".join(f"## Backups {n}\nBackups run nightly." for n in range(250)))
    me.remember_many(FILLER[:20])
    assert len({hit.memory.id for hit in me.recall("nightly backups", k=5, min_score=-9)}) == 5


def test_a_query_without_words_still_searches(me):
    me.remember("🎉")
    me.remember("Fixed boiler", at="2026-01-01")
    assert texts(me.recall("🎉"))[0] == "🎉"


_PIECES = [
    "Pro",
    "costs",
    "$30",
    "0",
    "now",
    "before",
    "was",
    "2024",
    "会议室",
    "a-b",
    "x_1",
    "’s",
    "\n",
]
_TEXT = st.lists(st.sampled_from(_PIECES) | st.text(max_size=3), min_size=1, max_size=9).map(
    " ".join
)
_WRITABLE = _TEXT.filter(lambda text: text.strip() and text.replace("\n", "").isprintable())


@settings(max_examples=40)
@given(notes=st.lists(_WRITABLE, min_size=2, max_size=5, unique=True), query=_WRITABLE)
def test_any_notes_come_back_once_each_and_in_order_of_score(store, notes, query):
    me = store.as_user(uuid4().hex)
    written = me.remember_many(
        {"text": text, "at": f"202{year}-01-01"} for year, text in enumerate(notes)
    )
    hits = me.recall(query, min_score=-9)
    assert sorted(hit.memory.id for hit in hits) == sorted({each.id for each in written})
    assert all(a.score >= b.score - 1e-9 for a, b in pairwise(hits))
    assert written[0] not in me.conflicts(written[0].id)


@pytest.mark.parametrize(
    ("query", "day"),
    [
        ("What did I do today?", 31),
        ("What did I do yesterday?", 30),
        ("Dün ne yaptım?", 30),
        ("What did I do the day before yesterday?", 29),
        ("What did I do on Monday?", 28),
        ("What happened on 27 December?", 27),
    ],
)
def test_a_named_day_puts_that_days_note_first(me, query, day):
    done = ["Drafted prices", "Fixed login", "Read contracts", "Moved cron", "I did do exports"]
    me.remember_many({"text": t, "at": f"2026-12-{27 + n}T09:00Z"} for n, t in enumerate(done))
    first, *_ = me.recall(query)
    assert (first.memory.at.day, first.weak) == (day, False)


def test_what_an_assistant_said_comes_after_the_wiki_unless_it_is_asked_for(me):
    wiki = me.remember("Our policy: refunds within 14 days of a charge", at="2025-01-01")
    said = "Refunds are possible within 30 days"
    me.remember_many([*FILLER, *turns("chat", "user: Are refunds possible?", f"assistant: {said}")])
    hits = [
        h
        for h in me.recall("Within how many days are refunds possible?")
        if h.memory.speaker != "user"
    ]
    assert [(hit.text, hit.outdated_by) for hit in hits[:2]] == [(wiki.text, None), (said, None)]
    found = texts(me.recall("Within how many days did you say refunds are possible?"))
    assert found.index(said) < found.index(wiki.text)


def test_what_a_user_said_comes_first_although_the_turn_also_asks(me):
    told = (
        "We took the Starter plan when we opened. The export of last month's invoices just spins "
        "for ever, in every browser. Any idea what is going on?"
    )
    chat = [
        *turns("one", f"user: {told}"),
        *turns("two", "assistant: The Starter plan has five seats"),
    ]
    me.remember_many([*FILLER[:30], *chat])
    assert texts(me.recall("Starter plan"))[0] == told


def test_keywords_count_for_more_in_one_sentence(me):
    rest = "The weather was fine and we walked along the river for most of the afternoon."
    together = f"{rest} My tennis lesson is on Friday. We cooked a meal."
    apart = f"{rest} My tennis bag is blue. We had a lesson. It was Friday."
    me.remember_many([*FILLER[:30], {"text": together}, {"text": apart}])
    parts = {hit.text: hit.parts["sentence"] for hit in me.recall("tennis lesson Friday")[:2]}
    assert parts[together] > parts[apart] + 0.2


def test_a_turn_that_tells_comes_before_one_that_asks(me):
    rest = "The weather was fine and we walked along the river for most of the afternoon."
    tells = f"{rest} My spare key hangs in the shed. Could you suggest a longer route?"
    asks = f"{rest} Where did I say that my spare key hangs, is my spare key safe?"
    me.remember_many([*FILLER[:30], {"text": tells}, {"text": asks}])
    assert texts(me.recall("Where is my spare key?"))[:2] == [tells, asks]


@pytest.mark.parametrize(
    ("query", "answer", "chatter"),
    [
        ("How much is the room rent?", "The room rent is 900 net", "The room rent is due"),
        ("When is the fire drill?", "The fire drill is on Monday", "The fire drill is loud"),
        ("Who runs the canteen?", "Marit now runs the canteen", "The canteen runs well"),
    ],
)
def test_a_note_without_the_sort_of_value_asked_for_loses(me, query, answer, chatter):
    me.remember_many([*FILLER[:30], {"text": answer}, {"text": chatter}])
    first, second, *_ = me.recall(query)
    assert (first.text, second.text) == (answer, chatter)
    assert "answer" not in first.parts and second.parts["answer"] < 0


def test_a_turn_needs_no_date_in_its_words_to_say_when(me):
    me.remember("We adopted a puppy", thread="chat")
    assert "answer" not in me.recall("When did we adopt a puppy?")[0].parts


def test_keywords_in_a_notes_name_count_for_each_of_its_sentences(me):
    me.remember("Monthly plans are repaid in full. " * 5, name="refund policy")
    assert me.recall("refund policy")[0].parts["sentence"] >= 0


def test_a_note_in_another_language_is_made_up_for_the_keywords_it_cannot_match(me):
    notes = ["The office is in Levent", "Levent office üçüncü katta ve geniş", "Levent office"]
    me.remember_many({"text": text} for text in notes)
    hits = me.recall("Where is the Levent office?", min_score=-9)
    assert [hit.text for hit in hits if "language" in hit.parts] == [notes[1]]


def test_a_turn_that_says_when_comes_first_for_a_question_that_asks_when(me):
    for thread, text in enumerate(["Bo adopted a puppy last week", "Bo adopted a puppy"]):
        me.remember(text, thread=str(thread))
    assert me.recall("When did Bo adopt a puppy?")[0].text.endswith("last week")
    assert me.recall("Did Bo adopt a puppy?")[0].text.endswith("puppy")
