"""The `memvec` program with the tests' embedder in place of a model."""

from functools import partial

import memvec
from memvec.cli.main import main
from tests.support import WordEmbedder

if __name__ == "__main__":
    memvec.open = partial(memvec.open, embedder=WordEmbedder())
    main()
