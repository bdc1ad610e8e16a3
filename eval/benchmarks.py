"""Reads public benchmarks in their official formats.

Each conversation or haystack belongs to a user of its own in one shared store, so that another's
memory in the results is a leak. Thread names are numbers: a real id can give the answer away.
"""

import csv
import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memvec import InvalidInput

from .files import faults_at, read_lines, read_text
from .suite import Official, Person, Question, Record, Suite

_LOCOMO_TYPES = {1: "multi_hop", 2: "temporal", 3: "open_domain", 4: "single_hop", 5: "adversarial"}
_QRELS_COLUMNS = ("query-id", "corpus-id", "score")
_LOCOMO_TURN = re.compile(r"D:?0*(\d+):0*(\d+)")


def locomo(name: str, conversations: list[Any]) -> Suite:
    """A memory is a turn, with its photo's caption. The present is the last session's date."""
    records: list[Record] = []
    questions: list[Question] = []
    for number, sample in enumerate(conversations):
        caller = Person(user=f"user{number}")
        sample_id = sample.get("sample_id", caller.user)
        turns = list(_locomo_turns(sample_id, sample["conversation"], caller))
        records += turns
        for index, asked in enumerate(sample["qa"]):
            # One string may hold several ids. An id of no turn stays, and counts as not found.
            evidence = _LOCOMO_TURN.findall(" ".join(asked.get("evidence") or ()))
            questions.append(
                Question(
                    id=f"{sample_id}/q{index}",
                    query=asked["question"],
                    relevant={f"{sample_id}/D{session}:{turn}": 1 for session, turn in evidence},
                    type=_LOCOMO_TYPES.get(int(asked["category"]), str(asked["category"])),
                    caller=caller,
                    asked_at=_latest(turns),
                )
            )
    scored = [question for question in questions if question.relevant]
    official = Official("locomo_recall@10", "recall@10", without_types=("adversarial",))
    notes = _left_out(len(questions) - len(scored), "questions that list no evidence")
    return Suite(name, records, scored, _latest(records), (official,), notes)


def _locomo_turns(sample_id: str, conversation: dict[str, Any], caller: Person) -> Iterator[Record]:
    for session, turns in conversation.items():
        if not re.fullmatch(r"session_\d+", session):
            continue
        at = _utc(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in turns:
            photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            yield Record(
                id=f"{sample_id}/{turn['dia_id']}",
                text=turn["text"] + photo,
                caller=caller,
                at=at,
                thread=session,
                speaker=turn["speaker"],
            )


def longmemeval(name: str, items: list[Any]) -> Suite:
    """A memory is a turn, and a question is judged on the sessions of the turns found."""
    records: list[Record] = []
    questions: list[Question] = []
    answerable = [item for item in items if not item["question_id"].endswith("_abs")]
    for number, item in enumerate(answerable):
        caller = Person(user=f"user{number}")
        turns = list(_longmemeval_turns(item, caller))
        records += turns
        questions.append(
            Question(
                id=item["question_id"],
                query=item["question"],
                relevant={f"{item['question_id']}/{id_}": 1 for id_ in item["answer_session_ids"]},
                type=item["question_type"],
                caller=caller,
                # Some evidence is dated after its question.
                asked_at=max(_longmemeval_date(item["question_date"]), _latest(turns)),
            )
        )
    now = max((each.asked_at for each in questions if each.asked_at), default=datetime.now(UTC))
    official = (
        Official("longmemeval_recall_all@5", "all_found@5"),
        Official("longmemeval_recall_all@10", "all_found@10"),
    )
    notes = _left_out(len(items) - len(answerable), "abstention questions, as the benchmark does")
    return Suite(name, records, questions, now, official, notes)


def _longmemeval_turns(item: dict[str, Any], caller: Person) -> Iterator[Record]:
    columns = item["haystack_session_ids"], item["haystack_dates"], item["haystack_sessions"]
    for number, (session_id, date, turns) in enumerate(zip(*columns, strict=True)):
        for position, turn in enumerate(turns):
            if turn["content"].strip():
                yield Record(
                    id=f"{item['question_id']}/{number}/{position}",
                    unit=f"{item['question_id']}/{session_id}",
                    text=turn["content"],
                    caller=caller,
                    at=_longmemeval_date(date),
                    thread=f"session_{number}",
                    speaker=turn["role"],
                )


def _longmemeval_date(text: str) -> datetime:
    return _utc(re.sub(r" \(\w+\)", "", text), "%Y/%m/%d %H:%M")


def squad(name: str, dataset: Any, translation: Any = None) -> Suite:
    """A memory is a paragraph, without its title. `translation` words the questions, by id."""
    wording = {asked["id"]: asked["question"] for asked in _squad_questions(translation or dataset)}
    paragraphs: dict[str, str] = {}
    questions: list[Question] = []
    for paragraph in _squad_paragraphs(dataset):
        id_ = paragraphs.setdefault(paragraph["context"], f"p{len(paragraphs)}")
        questions += [
            Question(id=asked["id"], query=wording[asked["id"]], relevant={id_: 1})
            for asked in paragraph["qas"]
            if asked["id"] in wording and not asked.get("is_impossible")
        ]
    records = [Record(id=id_, text=text) for text, id_ in paragraphs.items()]
    skipped = sum(1 for _ in _squad_questions(dataset)) - len(questions)
    notes = _left_out(skipped, "questions that are marked impossible or have no translation")
    return Suite(name, records, questions, notes=notes)


def _squad_paragraphs(dataset: Any) -> Iterator[Any]:
    return (paragraph for article in dataset["data"] for paragraph in article["paragraphs"])


def _squad_questions(dataset: Any) -> Iterator[Any]:
    return (asked for paragraph in _squad_paragraphs(dataset) for asked in paragraph["qas"])


def beir(folder: Path, split: str) -> Suite:
    """A memory is a document, named by its title. Only the split's judged queries are asked."""
    grades = _beir_grades(folder / "qrels" / f"{split}.tsv")
    records: list[Record] = []
    empty = 0
    for place, document in read_lines(folder / "corpus.jsonl"):
        with faults_at(place):
            title, text = (document.get("title") or "").strip(), document["text"].strip()
            if text or title:
                name = " ".join(title.split())[:1000] if text else ""
                records.append(Record(id=document["_id"], text=text or title, name=name or None))
            else:
                empty += 1
    questions: list[Question] = []
    for place, query in read_lines(folder / "queries.jsonl"):
        with faults_at(place):
            if relevant := grades.pop(str(query["_id"]), None):
                questions.append(Question(id=query["_id"], query=query["text"], relevant=relevant))
    if grades:
        raise InvalidInput(f"qrels judge the query {next(iter(grades))!r}, not in queries.jsonl")
    official = (Official("beir_ndcg@10", "ndcg@10"),)
    notes = _left_out(empty, "empty documents")
    return Suite(folder.resolve().name, records, questions, official=official, notes=notes)


def _beir_grades(file: Path) -> dict[str, dict[str, int]]:
    grades: dict[str, dict[str, int]] = {}
    rows = csv.DictReader(io.StringIO(read_text(file), newline=""), delimiter="\t")
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    for row in rows:
        query, document, score = ((row.get(column) or "").strip() for column in _QRELS_COLUMNS)
        if not any(str(cell or "").strip() for cell in row.values()):
            continue
        if not (query and document and re.fullmatch(r"-?\d+(\.0+)?", score)):
            raise InvalidInput(
                f"{file}, line {rows.line_num}: expected two ids and a whole number, separated by "
                f"tabs, under a first line that names {', '.join(_QRELS_COLUMNS)}"
            )
        if (grade := int(float(score))) > 0:
            grades.setdefault(query, {})[document] = grade
    return grades


def _utc(text: str, layout: str) -> datetime:
    return datetime.strptime(text.strip(), layout).replace(tzinfo=UTC)


def _latest(records: list[Record]) -> datetime:
    return max(record.at for record in records if isinstance(record.at, datetime))


def _left_out(count: int, what: str) -> tuple[str, ...]:
    return (f"Left out: {count} {what}.",) if count else ()
