"""Keyword terms. They are stored, so a change here needs a ledger migration."""

import unicodedata

import regex

_PREFIX_LETTERS = 5
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_TOKEN = regex.compile(rf"([{_UNSPACED}]+)|{_LETTER}+(?:[-_./:]{_LETTER}+)*", regex.V1)
_JOINER = regex.compile(r"[-_./:]")
_ACCENT = regex.compile(r"[\u0300-\u036f]")


def fold(text: str) -> str:
    """Without case or accents, and with the four Turkish i's as one."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold().replace("ı", "i")
    return unicodedata.normalize("NFC", bare)


def terms(text: str) -> list[str]:
    """Word prefixes, which stem any language tolerably; whole identifiers; CJK bigrams."""
    found = []
    for match in _TOKEN.finditer(fold(text)):
        token = match[0]
        if match[1]:
            found += [token[i : i + 2] for i in range(max(len(token) - 1, 1))]
            continue
        words = _JOINER.split(token)
        if len(words) > 1:
            found.append(token)
        found += [word[:_PREFIX_LETTERS] if word.isalpha() else word for word in words]
    return found
