"""A passage as a claim: whom it names, what sorts of value it gives, and how it is worded."""

import re
from collections.abc import Sequence
from itertools import pairwise

from memvec.ranking.vocabulary import CHANGE_PHRASE, SELF, Sort, any_of
from memvec.ranking.words import Word

_ROOT_LETTERS = 4
_CURRENCY = re.compile(r"[$€£₺¥]")
_UNIT_SIGN = re.compile(r"[$€£₺¥%]|(?<=\d):(?=\d)")
_PERCENT = re.compile(r"(?i)%|percent|y[uü]zde")
_RECORD = any_of("invoice order ticket issue bug pr case job room flight")
_SERIAL = re.compile(
    rf"(?:the )?{_RECORD} (\S*\d\S*) (?:is|was|has|\w+ed)\b"
    r"|(?:\w+ )?([^\W\d]+[-_]\d{3,})"
    r"|(\S*\d\S*) (?:numarali|nolu)"
)
_AMOUNT = re.compile(r"\b\d{1,9}(?:[.,]\d{3}){0,3}")
# Plain integers, since arithmetic on flags costs more than all the rest.
_NUMBER, _TIME, _MONEY = int(Sort.NUMBER), int(Sort.TIME), int(Sort.MONEY)
_CHANGE, _ADDITION = int(Sort.CHANGE), int(Sort.ADDITION)
_PAST_VERB, _STANDING = int(Sort.PAST_VERB), int(Sort.STANDING)


def root(term: str) -> str:
    """Shorter than a stem, so that Turkish vade, vadesi and vadeyi are one word."""
    return term[:_ROOT_LETTERS] if term.isalpha() else term


class Statement:
    """`asked` are the question's terms: what a statement says beyond them is its answer."""

    def __init__(self, text: str, found: Sequence[Word], asked: frozenset[str]) -> None:
        self.sequence: list[str] = []
        self.content: list[str] = []
        self.names: set[str] = set()
        """Proper names, numbers and identifiers."""
        self.gives: set[str] = set()
        """The sorts of value in its answer."""
        every = answer = 0
        for word in found:
            terms = word.parts
            self.sequence += terms
            every |= word.sorts
            if word.is_filler:
                continue
            self.content += terms
            if word.is_name or (word.sorts & _NUMBER and not word.folded.isalpha()):
                self.names.update(terms)
            if not asked.issuperset(terms):
                answer |= word.sorts
                if word.is_name and not word.sorts & (_TIME | _NUMBER | _MONEY):
                    self.gives.add("name")
        if _CURRENCY.search(text):
            answer |= _MONEY
        sorts = ("number", _NUMBER), ("time", _TIME), ("money", _MONEY)
        self.gives.update(name for name, sort in sorts if answer & sort)
        if _PERCENT.search(text):
            self.gives.add("percent")

        self.terms = set(self.content)
        self.roots = set(map(root, self.terms))
        self.pairs = set(pairwise(self.content))
        folded = [word.folded for word in found]
        self.tells_of_change = bool(answer & _CHANGE or CHANGE_PHRASE.search(" ".join(folded)))
        self.tells_of_event = bool(every & _PAST_VERB) and not self.tells_of_change
        self.tells_of_rule = bool(every & _STANDING) or ": " in text
        numbered = _SERIAL.match(" ".join(folded[:5]))
        self.serial = numbered and (numbered[1] or numbered[2] or numbered[3])
        """The number of the record that it is about, as in "invoice 41 is paid"."""
        self.adds = bool(every & _ADDITION)
        self.is_personal = not SELF.isdisjoint(folded)
        amounts = (re.sub("[.,]", "", each) for each in _AMOUNT.findall(text))
        counted = (b for a, b in pairwise(found) if a.sorts & _NUMBER and not b.is_filler)
        self.units = {*_UNIT_SIGN.findall(text), *(word.folded[:3] for word in counted)}
        self.amounts = {int(each) for each in amounts if each not in asked}
