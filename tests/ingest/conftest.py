import os
from datetime import UTC, datetime

import pytest


class Folder:
    """A folder of notes, whose files were last modified in June unless a test says otherwise."""

    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)

    def __fspath__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content, modified=datetime(2026, 6, 1, tzinfo=UTC)):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(file, (modified.timestamp(), modified.timestamp()))
        return file


@pytest.fixture
def make_folder(tmp_path):
    return lambda name: Folder(tmp_path / name)


@pytest.fixture
def notes(make_folder):
    return make_folder("notes")


@pytest.fixture
def teammate(store):
    return store.as_user("can", teams=["billing"], org="acme")
