"""What a sentence names, what sorts of value it gives, and whether it tells of a change."""

import re
from functools import reduce
from itertools import pairwise
from operator import or_

from memvec.ranking.vocabulary import CHANGE_PHRASE, SELF, Sort, any_of
from memvec.ranking.words import Word

_TURKISH_ROOT = 4
_LONGEST_SUBJECT = 3
_CURRENCY = re.compile(r"[$€£₺¥]")
_PERCENT = re.compile(r"(?i)%|percent|y[uü]zde")
_RECORD = any_of("invoice order ticket issue bug pr case job room flight")
_SERIAL = re.compile(
    rf"(?:the )?{_RECORD} (\S*\d\S*) (?:is|was|has|\w+ed)\b"
    r"|(?:\w+ )?([^\W\d]+[-_]\d{3,})"
    r"|(\S*\d\S*) (?:numarali|nolu)"
)
_NUMBERED = re.compile(r"\W*[^\W\d]+ (?:#(\d+)|(\d+)(?::\s| [-–—] ))")
_AMOUNT = re.compile(r"\b\d{1,9}(?:[.,]\d{3}){0,3}")
# Plain integers, since arithmetic on flags costs more than all the rest.
_NUMBER, _TIME, _MONEY = int(Sort.NUMBER), int(Sort.TIME), int(Sort.MONEY)
_CHANGE, _ADDITION, _PAST_VERB = int(Sort.CHANGE), int(Sort.ADDITION), int(Sort.PAST_VERB)
_VALUE = _NUMBER | _TIME | _MONEY
_ENDS_A_SUBJECT = _CHANGE | _NUMBER | _PAST_VERB
_IN_A_SUBJECT = {"the", "a", "an", "our", "my", "of", "for", "new", "yeni"}


class Parsed:
    """`asked` are the question's terms: what a sentence says beyond them is its answer."""

    def __init__(
        self, text: str, found: list[Word], asked: frozenset[str], language: str | None
    ) -> None:
        content = [word for word in found if not word.is_filler]
        self.sequence = [term for word in found for term in word.parts]
        """Every term, in order."""
        self.subject = _subject(found)
        self.compounds = {
            (one.parts[-1], two.parts[0])
            for one, two in pairwise(found)
            if _is_plain(one) and _is_plain(two)
        }
        """Terms that stand side by side, as "deputy" and "mayor" do."""
        self.names = {
            term
            for word in content
            if word.is_name or (word.sorts & _NUMBER and not word.folded.isalpha())
            for term in word.parts
        }
        """Proper names, numbers and identifiers."""
        answer = beyond(asked, found)
        self.gives = sorts_given(text, answer)
        terms = [term for word in content for term in word.parts]
        self.terms = set(terms)
        self.phrases = set(pairwise(terms))
        self.opening = {term for term in terms[: (len(terms) + 1) // 2] if term.isalpha()}
        """The first half of its terms, since subjects mostly come before values."""
        self._root_letters = _TURKISH_ROOT if language == "tr" else None
        self._roots = {term[: self._root_letters] for term in self.terms if term.isalpha()}
        folded = [word.folded for word in found]
        # Not in `answer`, which leaves out fillers such as "now".
        changes = (
            word for word in found if word.sorts & _CHANGE and not asked.issuperset(word.parts)
        )
        self.tells_of_change = any(changes) or bool(CHANGE_PHRASE.search(" ".join(folded)))
        self.tells_of_event = any(word.sorts & _PAST_VERB for word in answer)
        # "Also, ..." opens an aside, and adds nothing to an earlier statement.
        self.adds = any(word.sorts & _ADDITION for word in found["," in text[:6] :])
        self.is_personal = not SELF.isdisjoint(folded)
        numbered = _SERIAL.match(" ".join(folded[:5])) or _NUMBERED.match(text)
        self.serial = numbered and next(filter(None, numbered.groups()))
        """The number of the record that it is about, as in "invoice 41 is paid"."""
        amounts = (re.sub("[.,]", "", each) for each in _AMOUNT.findall(text))
        self.amounts = {int(each) for each in amounts if each not in asked}

    def lacks(self, terms: set[str]) -> set[str]:
        """Those that it does not have. In Turkish, vade, vadesi and vadeyi are one word."""
        return {
            each for each in terms - self.terms if each[: self._root_letters] not in self._roots
        }


def _is_plain(word: Word) -> bool:
    return bool(word.parts) and not (word.is_filler or word.sorts & _ENDS_A_SUBJECT)


def _subject(found: list[Word]) -> set[str]:
    """The terms before the first verb or value, as far as word lists can tell."""
    subject: set[str] = set()
    for word in found:
        if len(subject) >= _LONGEST_SUBJECT or not (
            _is_plain(word) or word.folded in _IN_A_SUBJECT
        ):
            break
        subject.update(word.parts if _is_plain(word) else ())
    return subject


def beyond(asked: frozenset[str], found: list[Word]) -> list[Word]:
    """What a sentence says that the question does not."""
    return [word for word in found if not (word.is_filler or asked.issuperset(word.parts))]


def sorts_given(text: str, answer: list[Word]) -> set[str]:
    sorts = reduce(or_, (word.sorts for word in answer), 0)
    given = {
        "name": any(word.is_name and not word.sorts & _VALUE for word in answer),
        "number": sorts & _NUMBER,
        "time": sorts & _TIME,
        "money": sorts & _MONEY or _CURRENCY.search(text),
        "percent": _PERCENT.search(text),
    }
    return {sort for sort, is_given in given.items() if is_given}
