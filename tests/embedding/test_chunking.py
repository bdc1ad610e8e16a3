import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvec.embedding.chunking import split_passages
from memvec.embedding.sections import headings_at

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
    assert split_passages(" # Hi\nthere\n# Bye\nnow\n", "Ayşe", Counting()) == [
        (1, 21, "Ayşe\n# Hi\nthere\n# Bye\nnow", "", ())
    ]
    assert split_passages("Plain.", "", object()) == [(0, 6, "Plain.", "", ())]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_sections_carry_the_headings_above_them(newline):
    text = f"# Ops\n## Deploy\n{FILLER}\n\n## Backup\n{FILLER}\n\nMoney\n=====\n{FILLER}"
    text = text.replace("\n", newline)
    passages = split_passages(text, "Handbook", Counting())
    assert [passage.indexed.splitlines()[:3] for passage in passages] == [
        ["Handbook", "# Ops", "## Deploy"],
        ["Handbook", "Ops", "## Backup"],
        ["Handbook", "Money", "====="],
    ]
    assert shown(text, passages)[1] == f"## Backup{newline}{FILLER.strip()}"


@pytest.mark.parametrize("fence", ["```", "~~~~"])
def test_a_comment_in_a_code_fence_is_no_heading(fence):
    text = f"# Setup\n{FILLER}\n{fence}sh\n# install it\nmake\n{fence}\n#tag\n{FILLER}"
    assert shown(text, split_passages(text, "", Counting(500))) == [text.strip()]


def test_each_piece_of_a_long_section_names_its_heading_and_ends_a_sentence():
    passages = split_passages(f"# Ops\n## Deploy\n{FILLER * 10}", "", Counting())
    assert len(passages) > 4
    assert all(passage.indexed.startswith("Ops > Deploy\n") for passage in passages)
    assert all(passage.indexed.endswith("alone.") for passage in passages)


def test_an_edit_leaves_other_sections_alone():
    def indexed(middle):
        text = f"# One\n{FILLER * 5}\n# Two\n{middle}\n# Three\n{FILLER * 5}"
        return [
            each.indexed
            for each in split_passages(text, "Note", Counting())
            if "Two" not in each.indexed
        ]

    assert indexed("Brief.") == indexed(FILLER * 7)


def test_an_over_long_context_is_indexed_whole():
    words = [f"word{number}" for number in range(400)]
    passages = split_passages("Body.", " ".join(words), Counting())
    assert {word for passage in passages for word in passage.indexed.split()} >= {*words, "Body."}
    assert set(shown("Body.", passages)) == {"Body."}


def test_markup_is_not_embedded_but_its_words_stay_keywords():
    text = (
        "See [the guide](https://x.io/a_(b)) ![[chart.png]] <!-- ask Bo --> and %%draft%% [[Ops]]"
    )
    (passage,) = split_passages(text, "", Counting())
    assert passage.indexed.split() == ["See", "[the", "guide]", "and", "[[Ops]]"]
    assert passage.keywords == "(https://x.io/a_(b)) ![[chart.png]] <!-- ask Bo --> %%draft%%"
    assert shown(text, [passage]) == [text]


def test_a_text_of_markup_alone_is_embedded_as_it_is():
    assert split_passages("![[chart.png]]", "", Counting())[0].indexed == "![[chart.png]]"


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_base64_makes_no_passages(encode):
    text = f"The logo is blue.\n\n{encode(bytes(range(256)) * 90).decode()}\n\nThe font is Inter."
    passages = split_passages(text, "", Counting())
    assert [each.indexed for each in passages] == ["The logo is blue.", "The font is Inter."]


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("Intro", ()),
        ("# Ops", ("Ops", "Deploy")),
        ("make", ("Ops", "Deploy")),
        ("## C#", ("Ops", "C#")),
        ("Paid", ("Money",)),
    ],
)
def test_a_passage_is_under_the_headings_before_it_and_those_it_opens_with(place, expected):
    text = "Intro\n# Ops\n## Deploy ##\n```\n# no\n```\nmake\n## C#\n- a\n---\nMoney\n===\nPaid"
    assert headings_at(text, text.index(place)) == expected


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
    passages = split_passages(text, context, Counting(window) if window else object())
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
    assert squeezed("".join(shown(text, split_passages(text, "", embedder)))) == squeezed(text)
    assert embedder.characters_read < 5 * len(text)


@pytest.mark.model
def test_real_passages_fit_the_real_window(default_model):
    text = "# Başlık\n" + "Çalışanların izinleri ﷺ 会议改到星期四 ERR_4012. " * 400
    sizes = [
        default_model.count_tokens(each.indexed)
        for each in split_passages(text, "Ad", default_model)
    ]
    assert 150 < max(sizes) <= 256 < default_model.max_tokens() == 510
