import json

import pytest


@pytest.fixture
def write_suite(tmp_path):
    def write(memories, queries):
        folder = tmp_path / "suite"
        folder.mkdir(exist_ok=True)
        for name, lines in (("memories", memories), ("queries", queries)):
            text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
            (folder / f"{name}.jsonl").write_text(text, encoding="utf-8")
        return folder

    return write
