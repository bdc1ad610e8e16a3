"""What a query asks: its keywords, its subject, and whether it looks back."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memvec.ranking.periods import Period, find_period
from memvec.ranking.vocabulary import Sort, phrases
from memvec.ranking.words import Word, is_shouted, words
from memvec.records.times import DAY, to_micros
from memvec.text.languages import language_of

Wanted = Literal["newest", "in period", "previous", "first"]

_MOST_WORDS_OF_A_QUESTION = 60
_CLAUSE_WORDS = 3
_FEW_WORDS = 1
_PAST_TENSE = phrases(r"""
    was(?!~(ist|sind|kostet)) were did didn had used~to~be \w+(y|yor|m[iu]s)d[iu](k|m|lar|ler)?
    kimdi kacti kadardi \w+(gun|yil|ay)d[iu] war(en)? hatten? kostete etai(t|ent) avait eran? fue
    estaba costaba был[аои]?
""")
_PRESENT_TENSE = phrases(r"""
    is are am do does must should can will shall has have needs? how~to \w+yor(uz|um|sun|lar)?
    nedir kimdir \w+m[ae]li\w* ist sind est sont es esta
""")
_NOW = phrases("now currently current today these~days su~an(da)? simdi guncel aktuell ahora")
_ONWARDS = phrases("since after beri sonra seit depuis desde")
_PREVIOUS = phrases(r"""
    previously formerly former in~the~past (the|our|my)~old use~to used~to~be
    previous(?!~(conversation|chat|session|message|discussion)) (i|we|you|he|she|they|who)~used~to
    eskiden onceden onceki eski daha~once fruher vorher auparavant autrefois anteriormente раньше
""")
_FIRST = phrases(r"""
    original(ly)? initial(ly)? at~first first~(meant|planned) ilk~basta baslangicta ursprunglich
""")
# The others also name things of today, as in "the initial deposit", and so take a past tense.
_PAST_IN_ITSELF = phrases(r"""
    (previously|formerly|originally|initially|in~the~past)$ (i|we|you|he|she|they|who)~used~to
    eskiden fruher auparavant autrefois anteriormente раньше
""")
_BEFORE = {"before", "prior", "until", "bevor", "avant", "antes", "prima"}
_BEFORE_IN_TURKISH = "once"
_ASKS_FOR = {
    "name": phrases(r"who whom whose where which name called adi kim\w* nere\w+ hangi\w*"),
    "number": phrases(
        r"how~(much|many|long|often|big|fast|soon) kac\w* kadar price cost rate limit budget"
        r" version port number size percent\w* surum\w* numara\w*"
    ),
    "time": phrases(r"when days? time often long zaman gun\w* kacta"),
}
_INTERROGATIVE = phrases(r"""
    wh(at|ich|o|om|ose|en|ere|y) how ne(ler|dir|ydi|den)? kim\w* nere\w+ hangi\w* nasil kac\w* m[iu]
""")
_ASKING = re.compile(
    rf"{_INTERROGATIVE.pattern}|^(was|were|did|had|wie|wo|wer|quel\w*|cual|cuanto)\b"
)
_CLAUSE_END = re.compile(r"(?<=[,;.!?])\s+")
_SEVERAL = phrases(r"""
    what~are (what|which)~(?!days|hours|is|was|does|has)\w+s~(do|does|has|have|are) list neler\w*
    hangi~(?!gun|saat)\w+l[ae]r\w*
""")


@dataclass(frozen=True)
class Question:
    text: str
    """What is embedded."""
    words: list[Word]
    keywords: list[str]
    subject: list[Word]
    """The words that say what it is about: no fillers, and none that only say when."""
    language: str | None = None
    period: Period | None = None
    wanted: Wanted = "newest"
    """Which of several statements of one fact answers it."""
    signs: frozenset[str] = frozenset()
    """The folded words that make it look back."""
    turning_point: frozenset[str] = frozenset()
    """The terms that follow "before", as in "before the move"."""
    asks_for: frozenset[str] = frozenset()
    asks_for_several: bool = False
    is_implied: bool = False
    """Nobody asked it: it stands for what a memory answers."""
    is_topic: bool = True
    """Keywords or a request, such as "tell me about pricing", and no question with one answer."""

    @property
    def looks_back(self) -> bool:
        return self.wanted != "newest"

    @property
    def is_about_a_time(self) -> bool:
        """As "what did I do yesterday?" is. Its answer need not resemble it."""
        timing = self.period.wording if self.period else frozenset()
        return bool(timing) and sum(w.folded not in timing for w in self.subject) <= _FEW_WORDS


def read_question(query: str, now: datetime, *, may_look_back: bool = True) -> Question:
    """It looks back only on plain evidence, since that admits replaced versions.

    Its days are those of `now`'s zone.
    """
    found = words(query)
    # A pasted page is full of dates and past tenses that say nothing of what is wanted.
    text = _folded(found) if len(found) <= _MOST_WORDS_OF_A_QUESTION else ""
    past, present = _tense(text, found, query)
    period = find_period(text, now, past_tense=past)
    clause = _before_clause(found) if text else None

    wanted: Wanted = "newest"
    if present or _NOW.search(text) or not may_look_back:
        clause = None
    elif period:
        is_dated_clause = period.wording & {word.folded for word in clause or []}
        if is_dated_clause and period.wording.isdisjoint(_BEFORE):
            period = Period(period.start - DAY, period.start, period.wording)
        if period.stop <= to_micros(now) and not _ONWARDS.search(text):
            wanted = "in period"
    elif past or _PAST_IN_ITSELF.search(text):
        wanted = _marked_time(query)

    content = [word for word in found if not word.is_filler] or found
    timing = _timing(text, period, clause or []) if wanted != "newest" else set()
    return Question(
        text=_to_embed(query, timing),
        words=found,
        keywords=_keywords(content),
        subject=[word for word in content if word.folded not in timing],
        language=language_of(query.lower() if is_shouted(query) else query),
        period=period,
        wanted=wanted,
        signs=frozenset(word.folded for word in found if word.folded in timing),
        turning_point=frozenset(t for w in clause or [] if not w.is_filler for t in w.parts),
        asks_for=frozenset(sort for sort, pattern in _ASKS_FOR.items() if pattern.search(text)),
        asks_for_several=bool(_SEVERAL.search(text)),
        is_topic=not _INTERROGATIVE.search(text),
    )


def _tense(text: str, found: list[Word], query: str) -> tuple[bool, bool]:
    """Whether it is in the past and whether in the present. A list of keywords is in neither."""
    if _PAST_TENSE.search(text):
        return True, False
    if _PRESENT_TENSE.search(text) or re.match(r"(?i)\s*wh\w+['’]s\b", query[:20]):
        return False, True
    # "Who led ..." has its verb second, and a Turkish question has it last.
    verbs = found[1:2] if text.startswith("wh") else found[-1:]
    return any(word.sorts & Sort.PAST_VERB for word in verbs), False


def _marked_time(query: str) -> Wanted:
    """What "originally", "the old" or "before" asks for, in the part of a query that asks."""
    clauses = _CLAUSE_END.split(query.strip())
    parts = [words(clause) for clause in clauses]
    asks = [
        clause.endswith("?") or bool(_ASKING.search(_folded(part)))
        for clause, part in zip(clauses, parts, strict=True)
    ]
    # A clause with a past verb of its own tells a story, and "the old server" is part of that.
    found = [
        word
        for part, is_question in zip(parts, asks, strict=True)
        if is_question or len(parts) == 1 or not any(each.sorts & Sort.PAST_VERB for each in part)
        for word in part
    ]
    text = _folded(found)
    past = any(asks) and _tense(text, found, "")[0]
    # A last word that ends like a past verb ("required", "saati") counts only after a "which".
    is_plain = past and (_PAST_TENSE.search(text) or _INTERROGATIVE.search(text))
    if not (is_plain or _PAST_IN_ITSELF.search(text)):
        return "newest"
    if _FIRST.search(text):
        return "first"
    is_previous = _PREVIOUS.search(text) or (past and _before_clause(found) is not None)
    return "previous" if is_previous else "newest"


def _folded(found: list[Word]) -> str:
    return " ".join(word.folded for word in found)


def _before_clause(found: list[Word]) -> list[Word] | None:
    for place, word in enumerate(found):
        if word.folded in _BEFORE:
            return found[place + 1 : place + 1 + _CLAUSE_WORDS]
        # Ankara'dan önce has lost its ending by now, and is told from "once" by its name.
        host = found[place - 1]
        ablative = host.is_name or place == 1 or re.search("[dt][ae]n$|^[0-9]+$", host.folded)
        if word.folded == _BEFORE_IN_TURKISH and place and ablative:
            return [host]
    return None


def _keywords(content: list[Word]) -> list[str]:
    """A plain word counts once, although it may be stored under a shorter root too."""
    return [t for word in content for t in (word.parts if word.folded.isalpha() else word.terms)]


def _to_embed(query: str, timing: set[str]) -> str:
    """In ordinary case, and without words of time: they draw a model to anything with a date."""
    if is_shouted(query):
        query = query.replace("İ", "i").lower()
    if not timing:
        return query
    kept: list[str] = []
    for piece in query.split():
        if not any(word.folded in timing for word in words(piece)):
            kept.append(piece)
        elif kept and kept[-1] in ("in", "on", "during"):
            kept.pop()
    return " ".join(kept) + "?" * (not kept[-1].endswith("?")) if len(kept) > 1 else query


def _timing(text: str, period: Period | None, clause: list[Word]) -> set[str]:
    markers = [found[0] for pattern in (_PREVIOUS, _FIRST) for found in pattern.finditer(text)]
    return {
        *" ".join(markers).split(),
        *(period.wording if period else ()),
        *(word.folded for word in clause),
        *_BEFORE,
        _BEFORE_IN_TURKISH,
    }


def implied_question(statement: str) -> Question:
    """What a statement answers, taken to be its first half: subjects mostly come before values."""
    found = words(statement)
    content = ([word for word in found if not word.is_filler] or found)[:_MOST_WORDS_OF_A_QUESTION]
    subject = [word for word in content[: (len(content) + 1) // 2] if not word.folded[:1].isdigit()]
    return Question(statement, found, _keywords(content), subject, is_implied=True)
