"""The replaced versions that match a question. Each leads to the version that took its place.

"We moved to Kafka" says less of its subject than "our message queue is RabbitMQ" did.
"""

from typing import NamedTuple

import numpy as np

from memvec.index.block import OPENING
from memvec.index.postings import Floats, Ints
from memvec.index.view import Rows, View
from memvec.ranking.question import Question
from memvec.ranking.words import words
from memvec.records.facets import token
from memvec.records.timeline import Version
from memvec.text.citations import DRAWN_FROM

_CANDIDATES = 5
_MOST_SEARCHED_BY_MEANING = 2_000
"""Past this many, only keywords propose: a large partition keeps its vectors on disk."""
_EDIT_OVERLAP = 0.6


class Leads(NamedTuple):
    rows: Rows
    frequencies: Ints
    memories: Ints
    """For each row, the memory that it leads to: its own, or one that superseded it."""
    successors: Ints
    """The ids of the chunks that they lead to."""
    turns: Ints
    """For each row, the turn that an LLM drew it from, or 0."""


def leads(view: View, question: Question, vector: Floats) -> Leads | None:
    if question.is_implied:
        return None
    past = view.replaced().narrowed(lambda columns: columns.stop <= OPENING)
    if not past.size:
        return None
    matches = past.match(question.keywords)
    proposed = [matches.top(_CANDIDATES)]
    if past.size <= _MOST_SEARCHED_BY_MEANING:
        proposed.append(past.nearest(vector, _CANDIDATES).ids)
    earlier = past.rows(*proposed)
    heirs = {each: _heir(view, each) for each in set(earlier.columns.memory.tolist())}
    later = view.rows(view.chunks_of(np.array([*heirs.values()], np.int64)))
    present = dict(zip(later.columns.memory.tolist(), _texts(view, later), strict=True))
    turns = np.array(
        [_turn(each) for each in past.versions(earlier, range(len(earlier)))], np.int64
    )
    leading = [
        row
        for row, text in enumerate(_texts(past, earlier))
        if (successor := present.get(heirs[earlier.columns.memory[row]]))
        and (turns[row] or _is_reworded(text, successor))
    ]
    if not leading:
        return None
    rows = past.rows(earlier.columns.id[leading])
    memories = np.array([heirs[each] for each in rows.columns.memory.tolist()], np.int64)
    successors = later.columns.id[np.isin(later.columns.memory, memories)]
    return Leads(rows, matches.frequencies(*rows.place), memories, successors, turns[leading])


def _turn(version: Version) -> int:
    source = version.statement.source or ""
    return token(source.removeprefix(DRAWN_FROM)) if source.startswith(DRAWN_FROM) else 0


def _heir(view: View, memory: int) -> int:
    """The last in a line of memories that superseded each other, as far as the view shows it."""
    past, seen = view.replaced(), set()
    while memory not in seen and not len(view.chunks_of(np.array([memory]))):
        seen.add(memory)
        rows = past.rows(past.chunks_of(np.array([memory])))
        last = np.lexsort((rows.columns.id, rows.columns.at))[-1:].tolist()
        for version in past.versions(rows, last):
            memory = token(version.replaced_by) if version.replaced_by else memory
    return memory


def _texts(view: View, rows: Rows) -> list[str]:
    return [each.statement.text for each in view.versions(rows, range(len(rows)))]


def _is_reworded(earlier: str, later: str) -> bool:
    """A page, or a lightly edited line, has lost only what its writer meant to take out."""
    if max(len(earlier), len(later)) > OPENING:
        return False
    old, new = ({part for word in words(text) for part in word.parts} for text in (earlier, later))
    return 2 * len(old & new) < _EDIT_OVERLAP * (len(old) + len(new))
