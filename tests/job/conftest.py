import os
import socket
import uuid
from functools import cache

import pytest

from m3link.kb_index.locations import Location
from m3link.model import linker as linker_module
from m3link.pipelines.cli import main
from m3link.transforms import worker

load_once, digest_once = cache(linker_module.load_model), cache(worker.model_id)


@pytest.fixture(scope="session")
def dead_endpoint():
    """A port of our own that refuses every connection."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield "http://{}:{}".format(*unused.getsockname())


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path, dead_endpoint):
    """No test can reach a real store, and each has a machine's cache to itself."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    monkeypatch.setenv("AWS_ENDPOINT_URL", dead_endpoint)
    monkeypatch.setenv("M3LINK_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def one_model(monkeypatch):
    """Hundreds of jobs run here, and need not each read the model."""
    monkeypatch.setattr(linker_module, "load_model", load_once)
    monkeypatch.setattr(worker, "model_id", digest_once)


@pytest.fixture
def job(example_kb, tmp_path):
    """The command's arguments, for files in the test's folder."""

    def arguments(*inputs, output="out"):
        files = (tmp_path / name for name in inputs)
        return ["annotate", *files, "--kb", example_kb, "--output", tmp_path / output]

    return arguments


@pytest.fixture
def put(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def failure(capsys):
    """Runs the command, which must fail in one line, and gives that line."""

    def run(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--quiet"]) == 1
        [line] = capsys.readouterr().err.splitlines()
        return line

    return run


@pytest.fixture(scope="session")
def s3_server():
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def bucket(s3_server, own_environment, monkeypatch):
    from pyarrow.fs import S3FileSystem

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    name = uuid.uuid4().hex
    S3FileSystem(endpoint_override=s3_server, allow_bucket_creation=True).create_dir(name)
    return Location.of(f"s3://{name}")
