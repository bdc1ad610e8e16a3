"""What memvec does with an LLM's proposals: it stores facts, and supersedes. It deletes nothing."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from memvec.agent.llm import Llm, compare, facts_in
from memvec.agent.policy import WritePolicy
from memvec.errors import (
    InvalidInput,
    ModelError,
    NotFound,
    PermissionDenied,
    PolicyViolation,
    VersionConflict,
)
from memvec.records.caller import BaseCaller
from memvec.records.facets import token
from memvec.records.results import Learned, Memory, Replacement
from memvec.text.citations import DRAWN_FROM

_NEAREST, _SEARCHED = 8, 40
_LONGEST_FACT = 1_000
"""A longer text says many things, and one statement does not replace it."""


def learn(caller: BaseCaller, llm: Llm, thread: str) -> Learned:
    """Draw facts from each of the user's turns that has not been read yet."""
    namespace, result = f"learned/{token(thread):x}", Learned()
    done = caller.bookmarks(namespace)
    turns = sorted(caller.scan(thread=thread), key=lambda each: each.position or 0)
    for before, turn in pairwise([None, *turns]):
        if (
            not turn
            or turn.id in done
            or (turn.speaker, turn.author) != ("user", caller.identity.user)
        ):
            continue
        prompted = before.text if before and before.speaker == "assistant" else None
        try:
            for text in facts_in(llm, turn, prompted):
                _keep(caller, llm, text, turn, result)
        except ModelError as error:
            # The later turns wait too, so that facts are always compared in order.
            return result.model_copy(update={"error": str(error)})
        except (NotFound, VersionConflict):  # The turn went or changed meanwhile.
            continue
        caller.set_bookmarks(namespace, {turn.id: {}})
    return result


def _keep(caller: BaseCaller, llm: Llm, text: str, turn: Memory, result: Learned) -> None:
    try:
        WritePolicy(caller, [turn.scope]).check_text(text, remedy="store it with a purpose")
    except PolicyViolation as refusal:
        result.refused.append(str(refusal))
        return
    replaced, same = compare(llm, text, turn.at, _nearest(caller, text, turn))
    if same and not replaced:
        return
    draft = {
        **turn.model_dump(include={"scope", "readers", "at"}),
        "text": text,
        "project": turn.project or "",
        "links": [turn.id],
        "source": DRAWN_FROM + turn.id,
        "derived_from": {turn.id: turn.version},
    }
    (fact,) = caller.remember_many([draft])
    result.facts.append(fact)
    for other in replaced:
        # An old conversation that is loaded late does not undo what came after it.
        _supersede(caller, *((other, fact) if other.at <= fact.at else (fact, other)), result)


def settle(caller: BaseCaller, llm: Llm, memories: Iterable[Memory]) -> Learned:
    """Compare each fact with the nearest earlier ones, and supersede those that it replaces."""
    result, error = Learned(), None
    facts = sorted(filter(_is_a_fact, memories), key=lambda each: each.at)
    proposals = []
    try:
        for fact in (each for each in facts if caller.identity.may_write(each.scope)):
            earlier = _nearest(caller, fact.text, fact, until=fact.at)
            proposals += [(old, fact) for old in compare(llm, fact.text, fact.at, earlier)[0]]
    except ModelError as failure:
        error = str(failure)
    for old, new in proposals:
        _supersede(caller, old, new, result)
    return result.model_copy(update={"error": error})


def _is_a_fact(memory: Memory) -> bool:
    is_short = len(memory.text) <= _LONGEST_FACT and memory.thread is None
    return is_short and (memory.layer, memory.status) == ("persistent", "current")


def _nearest(
    caller: BaseCaller, text: str, like: Memory, until: datetime | None = None
) -> list[Memory]:
    """The facts that could be replaced: those with the same audience and project."""
    hits = caller.recall(
        text,
        _SEARCHED,
        min_score=-1e9,
        scopes=[like.scope],
        projects=[like.project or ""],
        layers=["persistent"],
        until=until,
    )
    found = (hit.memory for hit in hits if hit.memory.id != like.id)
    return [each for each in found if _is_a_fact(each) and each.readers == like.readers][:_NEAREST]


def _supersede(caller: BaseCaller, old: Memory, new: Memory, result: Learned) -> None:
    """The store refuses if the old one has changed since the LLM read it, or has a schedule."""
    with suppress(InvalidInput, NotFound, PermissionDenied, VersionConflict):
        caller.supersede(old.id, by=new.id, if_version=old.version)
        result.replaced.append(Replacement(old=old, by=new))
