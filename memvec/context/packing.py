"""Fits entries into a token budget."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from memvec.context import layout
from memvec.context.entries import Entry
from memvec.context.results import BudgetTooSmall, Section
from memvec.context.tokens import TokenCounter, longest_fitting
from memvec.errors import InvalidInput

# What a chat API adds to each message for its role and separators.
_TOKENS_PER_MESSAGE = 4
# Less than this of a text says nothing.
_LEAST_CUT = 40
# No tokenizer averages more, so a longer text is not worth counting.
_MOST_CHARACTERS_PER_TOKEN = 64
# Where one item could stand in two sections, the earlier one here has it.
_PRECEDENCE: tuple[Section, ...] = (
    "plan",
    "decisions",
    "corrections",
    "notes",
    "recent_turns",
    "earlier_turns",
    "memories",
    "summary",
    "index",
)


@dataclass
class Queue:
    """The candidates for one section, best first. They are fetched only as far as needed."""

    section: Section
    source: Iterator[Entry]
    unbroken: bool = False
    """Whether to stop at the first that does not fit, rather than leave a gap."""
    passed_over: list[Entry] = field(default_factory=list)

    def drain(self) -> Iterator[Entry]:
        waiting, self.passed_over = self.passed_over, []
        yield from waiting
        # Not `yield from`, which would close the source when a pass stops early.
        for entry in self.source:  # noqa: UP028
            yield entry


class Packer:
    def __init__(self, budget: int, count_tokens: TokenCounter) -> None:
        self.budget = budget
        self._count_tokens = cache(count_tokens)
        self._costs: dict[Entry, int] = {}
        self._by_id: dict[str, list[Entry]] = {}
        self._framing: set[str] = set()
        self._spent = 0
        self.required: list[Entry] = []
        self.dropped: list[Entry] = []

    @property
    def entries(self) -> list[Entry]:
        return [*self.required, *self._costs]

    @property
    def room(self) -> int:
        return self.budget - self._spent

    def count(self, text: str) -> int:
        tokens = self._count_tokens(text) if text else 0
        if isinstance(tokens, bool) or not hasattr(tokens, "__index__") or tokens < 0:
            raise InvalidInput("count_tokens: it must return the number of tokens in a text")
        return int(tokens)

    def require(self, entries: list[Entry]) -> None:
        """Take what must be there, or raise `BudgetTooSmall`."""
        self.required = entries
        self._spent = self._size(entries)
        if self._spent > self.budget:
            sizes = Counter[str]()
            for entry in entries:
                sizes[entry.section] += self.count(entry.line)
            parts = ", ".join(f"{name} {size:,}" for name, size in sizes.most_common())
            remedy = (
                ", or use the decisions option to require only the newest"
                if "decisions" in sizes
                else ""
            )
            raise BudgetTooSmall(
                f"the required parts need {self._spent:,} tokens ({parts}) and the budget is "
                f"{self.budget:,}; raise it{remedy}"
            )
        for entry in entries:
            self._by_id.setdefault(entry.id, []).append(entry)
            self._framing.update(layout.framing_for(entry))

    def fill(self, queue: Queue, tokens: int, *, may_cut: bool = False) -> None:
        """Spend up to `tokens` on a queue. What does not fit waits there for another pass."""
        limit = self._spent + min(tokens, self.room)
        for entry in queue.drain():
            if self.take(entry, limit - self._spent):
                continue
            starts_section = all(each.section != entry.section for each in self._costs)
            worth_cutting = may_cut and (queue.unbroken or starts_section)
            if not (worth_cutting and self.take_start(entry, limit - self._spent)):
                queue.passed_over.append(entry)
            if queue.unbroken:
                return

    def take(self, entry: Entry, room: int) -> bool:
        """Add an entry if it fits. True also if the context holds it already."""
        copies = [each for each in self._by_id.get(entry.id, ()) if _overlap(each, entry)]
        rank = _PRECEDENCE.index
        if entry in self._costs or any(rank(e.section) < rank(entry.section) for e in copies):
            return True
        room += sum(self._costs[each] for each in copies)
        if len(entry.body) > room * _MOST_CHARACTERS_PER_TOKEN:
            return False
        cost, framing = self.count(entry.line + "\n"), self._framing_cost(entry)
        if cost + framing > room:
            return False
        for copy in copies:
            self._remove(copy)
        self._costs[entry] = cost
        self._by_id.setdefault(entry.id, []).append(entry)
        self._framing.update(layout.framing_for(entry))
        self._spent += cost + framing
        return True

    def take_start(self, entry: Entry, room: int) -> bool:
        """Add as much of an entry as fits, with a note of where the rest is."""
        left = room - self._framing_cost(entry)
        if left < _LEAST_CUT:
            return False
        start = longest_fitting(
            entry.body, lambda text: self.count(entry.cut_to(text).line + "\n") <= left, left
        )
        return bool(start) and self.take(entry.cut_to(start), room)

    def settle(self) -> None:
        """Hold the whole to the budget: the counts of the pieces need not add up to its count."""
        while self._costs and (excess := self._size(self.entries) - self.budget) > 0:
            while self._costs and excess > 0:
                last = next(reversed(self._costs))
                excess -= max(self._costs[last], 1)
                self._remove(last)
                self.dropped.append(last)

    def _remove(self, entry: Entry) -> None:
        self._spent -= self._costs.pop(entry)
        self._by_id[entry.id].remove(entry)

    def _framing_cost(self, entry: Entry) -> int:
        missing = (each for each in layout.framing_for(entry) if each not in self._framing)
        return sum(map(self.count, missing))

    def _size(self, entries: Iterable[Entry]) -> int:
        """The larger of the two forms."""
        entries = list(entries)
        tools = sum(self.count(each.line) for each in entries if each.section == "tools")
        messages = (self.count(each["content"]) for each in layout.as_messages(entries))
        as_chat = tools + sum(size + _TOKENS_PER_MESSAGE for size in messages)
        return max(self.count(layout.as_text(entries)), as_chat)


def _overlap(held: Entry, new: Entry) -> bool:
    """Two entries for one item repeat each other, unless each shows a different piece of it."""
    if held.section == new.section:
        return False
    return "whole" in (held.form, new.form) or "index" in (held.section, new.section)
