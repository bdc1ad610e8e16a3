"""Recognises a suite's format, and reads memvec's own."""

import difflib
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from memvec import InvalidInput

from . import benchmarks
from .files import faults_at, read_json, read_lines
from .suite import Person, Question, Record, Suite, instant

SAMPLE = Path(__file__).parent / "sample"
"""The multi-user suite that ships with memvec."""

_Line = TypeVar("_Line", bound=BaseModel)
_CALLER_FIELDS = {"user": "user", "author": "user", "teams": "teams", "org": "org"}


def read_suite(
    path: Path | str | None = None,
    *,
    questions: Path | str | None = None,
    now: date | str | None = None,
    split: str = "test",
) -> Suite:
    """Read a memvec or BEIR folder, or a LoCoMo, LongMemEval or SQuAD file; by default the sample.

    `questions` replaces a memvec suite's `queries.jsonl`, or is the translation of a SQuAD
    file. `now` overrides the suite's present, and `split` chooses BEIR's judgments.
    """
    path = SAMPLE if path is None else Path(path).expanduser()
    questions = None if questions is None else Path(questions).expanduser()
    if not path.exists():
        raise InvalidInput(f"{path} does not exist; name a suite's folder or a benchmark's file")
    if (path / "memories.jsonl").is_file():
        suite = _own_format(path, questions or path / "queries.jsonl")
    elif (path / "corpus.jsonl").is_file():
        _refuse_questions(questions, "BEIR")
        suite = benchmarks.beir(path, split)
    elif path.is_dir():
        raise InvalidInput(
            f"{path} holds neither memories.jsonl nor corpus.jsonl; "
            "for LoCoMo, LongMemEval or SQuAD, name the file"
        )
    else:
        suite = _benchmark_file(path, questions)
    if now is None:
        return suite
    asked_now = [question.model_copy(update={"asked_at": None}) for question in suite.questions]
    return replace(suite, now=instant(now), questions=asked_now)


def read_questions(file: Path, caller: Person | None = None) -> list[Question]:
    """Read a `queries.jsonl`. `caller` asks the questions that name nobody."""
    defaults = {"caller": caller} if caller else {}
    return [
        _entry(Question, place, {"id": f"q{number}", **defaults}, fields)
        for number, (place, fields) in enumerate(read_lines(file), 1)
    ]


def _own_format(folder: Path, questions: Path) -> Suite:
    lines = read_lines(folder / "memories.jsonl")
    records = [_entry(Record, place, {}, fields) for place, fields in lines]
    suite = Suite(folder.resolve().name, records, read_questions(questions))
    if (settings := folder / "suite.json").is_file():
        with faults_at(str(settings)):
            suite = replace(suite, now=instant(read_json(settings)["now"]))
    suite.check_labels()
    return suite


def _entry(model: type[_Line], place: str, defaults: dict[str, Any], line: Any) -> _Line:
    """Fields of the user's own are ignored, unless one looks like a slip for a field of ours."""
    given = {field: value for field, value in line.items() if value is not None and value != ""}
    own = [name for name, field in model.model_fields.items() if not field.exclude]
    known = [*own, *_CALLER_FIELDS]
    for field in given.keys() - set(known):
        meant = difflib.get_close_matches(field.strip().lower(), known, 1, 0.8)
        if meant and meant[0] not in given:
            raise InvalidInput(f"{place}: unknown field {field!r}; did you mean {meant[0]!r}?")
    fields = {field: given[field] for field in own if field in given}
    if person := {ours: given[field] for field, ours in _CALLER_FIELDS.items() if field in given}:
        if "caller" in fields:
            raise InvalidInput(
                f"{place}: put user, teams and org inside `caller`, or drop `caller`"
            )
        fields["caller"] = person
    with faults_at(place):
        return model.model_validate(defaults | fields)


def _benchmark_file(file: Path, questions: Path | None) -> Suite:
    data = read_json(file)
    name = file.name.removesuffix(".gz").removesuffix(".json")
    first = data[0] if isinstance(data, list) and data else data
    fields = first if isinstance(first, dict) else {}
    items = data if isinstance(data, list) else [data]
    with faults_at(str(file)):
        if "conversation" in fields:
            _refuse_questions(questions, "LoCoMo")
            return benchmarks.locomo(name, items)
        if "haystack_sessions" in fields:
            _refuse_questions(questions, "LongMemEval")
            return benchmarks.longmemeval(name, items)
        if "data" in fields and questions:
            name = f"{name} with the questions of {questions.name.removesuffix('.json')}"
            return benchmarks.squad(name, data, read_json(questions))
        if "data" in fields:
            return benchmarks.squad(name, data)
    raise InvalidInput(
        f"{file} is not LoCoMo, LongMemEval or SQuAD; for a memvec or BEIR suite, name its folder"
    )


def _refuse_questions(questions: Path | None, benchmark: str) -> None:
    if questions:
        raise InvalidInput(f"{benchmark} brings its own questions; leave out {questions}")
