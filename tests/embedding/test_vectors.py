import numpy as np
import pytest

from memvec import InvalidInput
from memvec.embedding.base import document_vectors, query_vector


class Fixed:
    name = "fixed"

    def __init__(self, answer):
        self.answer = answer

    def embed_documents(self, texts):
        return self.answer

    def embed_query(self, text):
        return self.answer


def test_plain_lists_become_float32_unit_rows():
    rows = document_vectors(Fixed([[3, 4], [0, 1e-30], [3e30, 4e30]]), ["a", "b", "c"])
    assert rows.dtype == np.float32
    np.testing.assert_allclose(rows, [[0.6, 0.8], [0, 1], [0.6, 0.8]], rtol=1e-6)
    np.testing.assert_allclose(query_vector(Fixed([3, 4]), "a"), [0.6, 0.8], rtol=1e-6)


def test_no_texts_ask_nothing_of_the_embedder():
    assert len(document_vectors(Fixed(None), [])) == 0


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([[1, 2]], "shape"),
        ([1, 2], "shape"),
        (None, "shape"),
        ([[1, 2], [3]], "equally long"),
        ([["a", "b"], ["c", "d"]], "numbers"),
        ([[1, 2], [float("nan"), 1]], "NaN"),
        ([[1, 2], [1e300, 1]], "infinity"),
        ([[1, 2], [0, 0]], "all-zero"),
        ([[], []], "empty"),
    ],
)
def test_a_bad_answer_names_the_embedder_and_the_cause(answer, cause):
    with pytest.raises(InvalidInput, match=f"'fixed'.*{cause}"):
        document_vectors(Fixed(answer), ["a", "b"])


@pytest.mark.parametrize("answer", [[[1, 2]], [0, 0], [float("inf"), 1], []])
def test_a_bad_query_vector_is_refused(answer):
    with pytest.raises(InvalidInput):
        query_vector(Fixed(answer), "a")
