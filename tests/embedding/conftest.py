import pytest

from memvec.embedding.local import LocalEmbedder

WORDS = "the a price plan costs month query passage office moved refund invoice day is pro"


@pytest.fixture(scope="session")
def default_model():
    embedder = LocalEmbedder(device="cpu")
    embedder.warm()
    return embedder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A folder with a real, randomly weighted model that has prompts and a 48-token window."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    raw = tmp_path_factory.mktemp("bert")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ":", *WORDS.split()]
    BertTokenizer({token: id_ for id_, token in enumerate(vocabulary)}).save_pretrained(raw)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 48}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    BertModel(config).save_pretrained(raw)
    folder = tmp_path_factory.mktemp("tiny-model")
    prompts = {"query": "query: ", "passage": "passage: "}
    SentenceTransformer(str(raw), prompts=prompts, device="cpu").save(str(folder))
    return str(folder)
