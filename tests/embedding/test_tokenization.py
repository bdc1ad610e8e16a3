import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memvec import DEFAULT_MODEL, ModelError
from memvec.embedding import model_cache
from memvec.embedding.tokenization import ModelTokenizer

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def entry(default_model):
    return model_cache.entry_for(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def table_only(entry, tmp_path_factory):
    """The prepared tokenizer without its whole vocabulary to fall back on."""
    folder = tmp_path_factory.mktemp("table")
    for file in entry.iterdir():
        if file.name != "tokenizer.json":
            (folder / file.name).symlink_to(file)
    return folder


@pytest.fixture(scope="module")
def whole(entry):
    tokenizer = ModelTokenizer(entry)
    tokenizer.warm()
    return tokenizer


@settings(max_examples=200)
@given(st.text(st.characters(codec="utf-8", exclude_characters="<")))
@example("Işık'ın İZMİR'deki  ofisi\u00a0taşındı: ERR_4012, ﬁne, 会议 👩‍💻 ▁x\0")
def test_the_table_gives_the_ids_of_the_whole_vocabulary(table_only, whole, text):
    assert ModelTokenizer(table_only).ids(text) == whole.ids(text)


def test_special_tokens_and_bulk_text_go_to_the_whole_vocabulary(entry, table_only, whole):
    for text in ("a<s>b <mask> c", "word " * 10_000):
        assert ModelTokenizer(entry).ids(text) == whole.ids(text)
        with pytest.raises(ModelError, match="damaged"):
            ModelTokenizer(table_only).ids(text)
