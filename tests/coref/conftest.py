import pytest
from coref_samples import conllu

from m3link.model.coref.corpus import read_documents
from m3link.model.coref.training import Prepared


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A document under its own syntax, without links."""
    path = tmp_path_factory.mktemp("coref") / "sample.conllu"

    def prepare(sentences):
        path.write_text(conllu(sentences), "utf-8")
        [document] = read_documents(path)
        return Prepared(document, [], {"gold": document.parse})

    return prepare
