"""Look over what a caller may read for things that need a person's attention."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from memvec import Caller, IndexHealth, Memory, NotFound, due_for_review

from .report import Progress
from .sync.state import digest
from .sync.stored import MARK, find

_LONGEST_FACT_CHARS = 600


@dataclass
class Contradiction:
    older: Memory
    newer: Memory


@dataclass
class UnwrittenLink:
    target: str
    linked_from: list[str]
    """Memory ids."""


@dataclass
class Diagnosis:
    memories: int = 0
    duplicates: list[list[Memory]] = field(default_factory=list)
    contradictions: list[Contradiction] = field(default_factory=list)
    """Guesses: settle each with `supersede` or `keep_both`."""
    due_for_review: list[Memory] = field(default_factory=list)
    unwritten_links: list[UnwrittenLink] = field(default_factory=list)
    """The most wanted first."""
    index: list[IndexHealth] = field(default_factory=list)


def doctor(caller: Caller, *, on_progress: Progress | None = None) -> Diagnosis:
    """Changes nothing. Turns of a conversation are a record, so only their links are checked."""
    diagnosis = Diagnosis(index=caller.index_health())
    total, now = caller.stats().memories, caller.now()
    by_wording: defaultdict[str, list[str]] = defaultdict(list)
    unwritten: defaultdict[str, list[str]] = defaultdict(list)
    pairs: dict[frozenset[str], Contradiction] = {}
    for memory in caller.scan(oldest_first=True):
        with suppress(NotFound):  # Forgotten since the scan read it.
            for link in caller.links(memory.id).outgoing if memory.links else ():
                if link.memory is None:
                    unwritten[link.target].append(memory.id)
            if memory.thread is None:
                by_wording[_wording(memory)].append(memory.id)
                pairs |= _contradictions(caller, memory)
                if due_for_review(memory, now):
                    diagnosis.due_for_review.append(memory)
        diagnosis.memories += 1
        if on_progress:
            on_progress(diagnosis.memories, total)
    groups = (
        [found for each in ids if (found := find(caller, each))]
        for ids in by_wording.values()
        if len(ids) > 1
    )
    diagnosis.duplicates = [group for group in groups if len(group) > 1]
    diagnosis.contradictions = list(pairs.values())
    diagnosis.unwritten_links = [
        UnwrittenLink(target, ids)
        for target, ids in sorted(unwritten.items(), key=lambda each: (-len(each[1]), each[0]))
    ]
    return diagnosis


def _wording(memory: Memory) -> str:
    """Letter case, spacing and a closing full stop make no difference."""
    return digest(memory.text.casefold().rstrip(". \n!").split())


def _is_page(memory: Memory) -> bool:
    """A document, record or collection. Two of these share a topic or a template, not a claim."""
    if memory.layer != "knowledge" or memory.metadata.get(MARK) != "note":
        return False
    has_properties = len(memory.metadata) > 1
    return has_properties or len(memory.text) > _LONGEST_FACT_CHARS or "![[" in memory.text


def _contradictions(caller: Caller, memory: Memory) -> dict[frozenset[str], Contradiction]:
    if _is_page(memory):
        return {}
    return {
        frozenset([memory.id, other.id]): Contradiction(
            *sorted([memory, other], key=lambda each: (each.at, each.recorded_at))
        )
        for other in caller.conflicts(memory.id)
        if other.thread is None and _wording(other) != _wording(memory)
    }
