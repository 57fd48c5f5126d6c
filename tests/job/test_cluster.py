import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import psutil
import pyarrow.parquet as pq
import pytest
from outputs import parts_of, report_of
from test_storage import table_at, upload

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def texts(example_texts, put):
    return put("in/texts.txt", "\n".join(example_texts))


@pytest.fixture
def cluster(bucket, tmp_path):
    """A scheduler and two workers, which have no hub, no cached backbone and another folder."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-hub")}
    environment |= {"HF_HUB_CACHE": environment["HF_HOME"], "OMP_NUM_THREADS": "1"}
    where = ["--scheduler-file", str(file := tmp_path / "scheduler.json")]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *where, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, env=environment, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file=str(file), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(file.read_text())["address"], workers


def test_a_cluster_that_loses_a_worker_gives_the_same_output(
    m3link, job, texts, bucket, cluster, example_kb, tmp_path
):
    address, workers = cluster
    m3link(*job("in"), "--unit-rows", 5)
    m3link("model", "export", "--output", model := bucket / "model")
    kb, out = upload(example_kb, bucket / "kb"), bucket / "out"
    ended = threading.Event()

    def kill_a_worker():
        while not ended.wait(0.1):
            if sum(name.endswith(".parquet") for name in out.files()) >= 3:
                return workers[0].kill()

    threading.Thread(target=kill_a_worker, daemon=True).start()
    command = ["annotate", upload(texts.parent, bucket / "in"), "--kb", kb, "--output", out]
    try:
        m3link(*command, "--model", model, "--unit-rows", 5, "--dask_client_address", address)
    finally:
        ended.set()
    assert workers[0].poll() is not None
    assert table_at(out).to_pylist() == pq.read_table(tmp_path / "out").to_pylist()
    assert len(list(tmp_path.glob("cache/fetched/*/*/model/backbone/model.safetensors"))) == 1
    assert "Nothing was new" in m3link(*command)  # the exported model is the shipped one


def test_local_workers_listen_only_on_loopback(m3link, job, texts, tmp_path):
    addresses, ended = set(), threading.Event()

    def watch():
        while not ended.is_set():
            try:
                for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
                    listening = (c for c in process.net_connections() if c.status == "LISTEN")
                    addresses.update((process.pid, c.laddr.ip) for c in listening)
            except psutil.Error:
                pass
            time.sleep(0.5)

    threading.Thread(target=watch, daemon=True).start()
    try:
        m3link(*job("in"), "--workers", 2, "--unit-rows", 40)
    finally:
        ended.set()
    assert {ip for _, ip in addresses} == {"127.0.0.1"} and len(addresses) >= 3
    assert len(parts_of(tmp_path / "out")) == 2
    assert report_of(tmp_path / "out")["output"]["rows_out"] == 70
