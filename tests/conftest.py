import csv
import os
from pathlib import Path
from string import ascii_lowercase, digits

import pytest
from hypothesis import HealthCheck, settings

from m3link.kb_index.build import build_index
from m3link.pipelines.cli import main

ROOT = Path(__file__).parent.parent

# Test files run side by side, and two thread pools on the same cores slow each other threefold.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def example_texts(examples):
    files = [(examples / name).read_text("utf-8") for name in ("headlines.csv", "queries.csv")]
    return [row["text"] for file in files for row in csv.DictReader(file.splitlines())]


@pytest.fixture(scope="session")
def public_data():
    """The data sets of docs/benchmarks.md, where they lie beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def example_kb(examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kb")
    build_index(examples / "entities.csv", examples / "aliases.csv", folder)
    return folder


@pytest.fixture(scope="session")
def linker(example_kb):
    from m3link.model import Linker

    return Linker(example_kb, device="cpu")


@pytest.fixture(scope="session")
def toy_backbone():
    """Saves a tiny random checkpoint, as `transformers` writes them."""
    import torch
    import transformers

    def save(folder, kind="bert", seed=0):
        letters = ascii_lowercase + digits
        words = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *letters]
        words += [f"##{letter}" for letter in letters]
        vocabulary = {word: number for number, word in enumerate(words)}
        transformers.BertTokenizer(vocabulary).save_pretrained(folder)
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
        sizes["hidden_dim" if kind == "distilbert" else "intermediate_size"] = 32
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=len(words), pad_token_id=1, embedding_size=32, **sizes
        )
        torch.manual_seed(seed)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return folder

    return save


@pytest.fixture
def make_kb(tmp_path):
    """Builds a KB from the text of an entity CSV and of an alias CSV."""

    def make(entities, aliases=None, name="kb"):
        (tmp_path / "entities.csv").write_text(entities, "utf-8")
        (tmp_path / "aliases.csv").write_text(aliases or "alias,entity_id\n", "utf-8")
        build_index(tmp_path / "entities.csv", tmp_path / "aliases.csv", tmp_path / name)
        return tmp_path / name

    return make


@pytest.fixture
def m3link(capsys):
    """Runs the command, which must succeed, and gives what it printed."""

    def run(*arguments):
        code = main([*map(str, arguments), "--quiet"])
        printed = capsys.readouterr()
        assert code == 0, printed.err
        return printed.out

    return run


@pytest.fixture
def refusal(capsys):
    """Runs the command, which must refuse in one line, and gives that line."""

    def run(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--quiet"]) == 2
        [line] = capsys.readouterr().err.splitlines()
        return line

    return run
