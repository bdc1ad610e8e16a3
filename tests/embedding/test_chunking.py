import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvec.embedding.chunking import split

FILLER = "Words that make this section long enough to stand alone. " * 4


class Counting:
    """Every three characters are a token."""

    def __init__(self, window=120):
        self.window = window
        self.characters_read = 0

    def count_tokens(self, text):
        self.characters_read += len(text)
        return -(-len(text) // 3)

    def max_tokens(self):
        return self.window


def shown(text, passages):
    return [text[passage.start : passage.end] for passage in passages]


def squeezed(text):
    return "".join(text.split())


def test_a_short_text_is_one_passage_after_its_context():
    assert split(" # Hi\nthere\n# Bye\nnow\n", "Ayşe", Counting()) == [
        (1, 21, "Ayşe\n# Hi\nthere\n# Bye\nnow")
    ]
    assert split("Plain.", "", object()) == [(0, 6, "Plain.")]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_sections_carry_the_headings_above_them(newline):
    text = f"# Ops\n## Deploy\n{FILLER}\n\n## Backup\n{FILLER}\n\nMoney\n=====\n{FILLER}"
    text = text.replace("\n", newline)
    passages = split(text, "Handbook", Counting())
    assert [passage.indexed.splitlines()[:3] for passage in passages] == [
        ["Handbook", "# Ops", "## Deploy"],
        ["Handbook", "Ops", "## Backup"],
        ["Handbook", "Money", "====="],
    ]
    assert shown(text, passages)[1] == f"## Backup{newline}{FILLER.strip()}"


@pytest.mark.parametrize("fence", ["```", "~~~~"])
def test_a_comment_in_a_code_fence_is_no_heading(fence):
    text = f"# Setup\n{FILLER}\n{fence}sh\n# install it\nmake\n{fence}\n#tag\n{FILLER}"
    assert shown(text, split(text, "", Counting(500))) == [text.strip()]


def test_each_piece_of_a_long_section_names_its_heading_and_ends_a_sentence():
    passages = split(f"# Ops\n## Deploy\n{FILLER * 10}", "", Counting())
    assert len(passages) > 4
    assert all(passage.indexed.startswith("Ops > Deploy\n") for passage in passages)
    assert all(passage.indexed.endswith("alone.") for passage in passages)


def test_an_edit_leaves_other_sections_alone():
    def indexed(middle):
        text = f"# One\n{FILLER * 5}\n# Two\n{middle}\n# Three\n{FILLER * 5}"
        return [
            each.indexed for each in split(text, "Note", Counting()) if "Two" not in each.indexed
        ]

    assert indexed("Brief.") == indexed(FILLER * 7)


def test_an_over_long_context_is_indexed_whole():
    words = [f"word{number}" for number in range(400)]
    passages = split("Body.", " ".join(words), Counting())
    assert {word for passage in passages for word in passage.indexed.split()} >= {*words, "Body."}
    assert set(shown("Body.", passages)) == {"Body."}


FRAGMENTS = [
    "# ",
    "### ",
    "\n",
    "\n\n",
    "\r\n",
    "```",
    "===",
    " ",
    "\u2028",
    "ışık. ",
    "会议",
    FILLER,
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=60).map("".join),
    st.sampled_from(["", "Name", FILLER * 3]),
    st.sampled_from([20, 120, None]),
)
def test_passages_fit_and_lose_nothing(body, context, window):
    text = body + "."
    passages = split(text, context, Counting(window) if window else object())
    for passage in passages:
        assert (
            len(passage.indexed) <= window * 3 if window else len(passage.indexed.encode()) <= 750
        )
    spans = dict.fromkeys((passage.start, passage.end) for passage in passages)
    assert squeezed("".join(text[start:end] for start, end in spans)) == squeezed(text)
    assert all(any(text[start:end] in each.indexed for each in passages) for start, end in spans)


@pytest.mark.parametrize("unit", ["a", "word ", "x\n", "\u0301", "> ", "会", "# a\nb\n"])
def test_awkward_text_is_tokenised_a_few_times_at_most(unit):
    text, embedder = "# Top\n" + unit * (60_000 // len(unit)), Counting(500)
    assert squeezed("".join(shown(text, split(text, "", embedder)))) == squeezed(text)
    assert embedder.characters_read < 5 * len(text)


@pytest.mark.model
def test_real_passages_fit_the_real_window(default_model):
    text = "# Başlık\n" + "Çalışanların izinleri ﷺ 会议改到星期四 ERR_4012. " * 400
    sizes = [default_model.count_tokens(each.indexed) for each in split(text, "Ad", default_model)]
    assert 300 < max(sizes) <= default_model.max_tokens() == 510
