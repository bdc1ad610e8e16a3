"""The closed word lists that ranking reads, folded as `terms.fold` folds.

English and Turkish are covered best. A word that is missing weakens a guess and breaks nothing.
"""

import re
from enum import IntFlag, auto


class Sort(IntFlag):
    """What a word can be, whatever stands around it."""

    FILLER = auto()
    NUMBER = auto()
    TIME = auto()
    MONEY = auto()
    CHANGE = auto()
    ADDITION = auto()
    PAST_VERB = auto()


def any_of(patterns: str) -> str:
    """Join patterns that are parted by white space. In each, `~` stands for a space."""
    return f"(?:{'|'.join(patterns.split()).replace('~', ' ')})"


SELF = frozenset(["i", "me", "my", "ben", "benim", "ich", "mein", "meine", "je", "mon", "я"])

ASSISTANT = frozenset(["assistant", "ai", "model", "asistan"])
"""The speakers of a chat that are models."""

NUMBER_WORDS = {
    word: value
    for language in (
        "one two three four five six seven eight nine ten eleven twelve",
        "bir iki uc dort bes alti yedi sekiz dokuz",
    )
    for value, word in enumerate(language.split(), 1)
}

_WORDS = {
    Sort.FILLER: r"""
        an? the of in on at to for from by with and or but as if so than then about into
        is are was were be been being am do does did doesn didn don have has had not no
        can could will would should may might must shall it its this that these those there here
        i me my we us our you your he him his she her they them their
        what which who whom whose when where why how many much now current currently
        ve veya bir bu su o ile icin d[ae] m[iu] m[iu]y[iu][zm] var ne neler nedir neydi hangi\w*
        kim kim(dir|di|e|den|de|in) kac kac(ta|ti|inda) nasil nere\w+ neden kadar zaman guncel
        der das ist wer wie wo wann welche[rsn]? und le la les est qui quel(le)?s? que quand
        el los las es cual quien donde cuando cuanto il di che
    """,
    Sort.NUMBER: r"""
        .*\d.* one two three four five six seven eight nine ten eleven twelve \w+teen
        (twen|thir|for|fif|six|seven|eigh|nine)ty\S* hundred thousand million half dozen once twice
        third fourth fifth sixth seventh eighth ninth tenth
        iki(den|ye)? uc(ten|e)? dor(t|tten|de) bes alti yedi sekiz dokuz yirmi otuz kirk elli yuz
        percent yuzde bin milyon\w* yarim
    """,
    Sort.TIME: r"""
        (mon|tues|wednes|thurs|fri|satur|sun)days? (hour|minute|day|week|month|year)s?
        january february march april june july august september october november december
        daily weekly monthly yearly annual(ly)? \d\d?[:.]\d\d \d\d?[ap]m
        (pazartesi|carsamba|persembe|cuma|hafta|saat|dakika)\w* sali pazar(lari)?
        gun(u|e|de|den|luk|leri)? ay(in|da|lik)? yil(da|lik)?
    """,
    Sort.MONEY: r"euros? eur usd dollars? dolar pounds? cents? tl lira\w* \d+k",
    Sort.CHANGE: r"""
        now anymore instead since again new moved? switch\w* chang(ed?|es) replaced? swapped
        renamed migrat(ed|ion) relocated transferred raised cut upped increased reduced lowered
        shortened extended dropped pushed shifted slipped postponed rescheduled lifted banned
        (up|down)graded promoted appointed became quit stopped started ended updated? correction
        joined delayed hired retired resigned sold bumped rewrote renewed rebooked grew
        artik yeni tasi[nd]\w+ gec(ti|ir)\w* birak\w+ cikar\w+ indir(d|il)\w+ dusur\w+ yuksel\w+
        degis(t|ik)\w* kaldir\w+ basladi\w* ertele\w+ devral\w+ atandi guncelle\w+ itibaren
        yerine cevril\w+ cikti alindi katildi\w* yerlesti\w* uzat(t|il)\w+ satti\w* istifa
        gewechselt ersetzt neue[rsn]? jetzt sofort umgezogen geandert mude nuev[oa] ahora demenage
        nouve(au|lle) maintenant desormais adesso agora теперь
    """,
    Sort.ADDITION: r"also additionally ayrica auch aussi tambien anche также",
    Sort.PAST_VERB: r"""
        was were had did \w{2,}[^e]ed got went ran won sent gave took came made found left led
        \w{2,}([dt][iu]|m[iu]s)(k|m|lar|ler)?
    """,
}
_PATTERNS = {sort: re.compile(any_of(words)) for sort, words in _WORDS.items()}


def phrases(patterns: str) -> re.Pattern[str]:
    """Finds whole words in folded text whose words are parted by single spaces."""
    return re.compile(rf"\b{any_of(patterns)}\b")


CHANGE_PHRASE = phrases(r"""
    no~longer any~(more|longer) (took|takes|taken|handed)~over gave~up broke~up went~(up|down)
    these~days from~\S+(~\S+)?~to (up|down)~to bundan~(sonra|boyle)
""")


def sorts_of(folded: str) -> int:
    return sum(sort for sort, pattern in _PATTERNS.items() if pattern.fullmatch(folded))
