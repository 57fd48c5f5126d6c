"""Runs a Beam pipeline with the user's options."""

import logging
import os
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from threading import Event, Thread
from typing import Any

import apache_beam as beam
from apache_beam.metrics.metric import MetricsFilter
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.runner import PipelineResult, create_runner
from tqdm import tqdm

from ..kb_index.errors import JobError, UserError, first_line

# DirectRunner would first try to download another runner, with no timeout.
LOCAL_RUNNER = "FnApiRunner"
DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"
_RUNNERS = {"direct": LOCAL_RUNNER, "dask": DASK_RUNNER}
_STORAGE_VARIABLES = {
    "s3_endpoint_url": "AWS_ENDPOINT_URL_S3",
    "s3_region_name": "AWS_REGION",
    "s3_access_key_id": "AWS_ACCESS_KEY_ID",
    "s3_secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "s3_session_token": "AWS_SESSION_TOKEN",
}
_LONGEST_POLL_SECONDS = 60


def without_storage_options(arguments: Sequence[str]) -> list[str]:
    """Moves Beam's S3 options to the environment, where our files look and no job carries them."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    for name in _STORAGE_VARIABLES:
        parser.add_argument(f"--{name}", nargs="?")
    given, others = parser.parse_known_args(arguments)
    os.environ.update({_STORAGE_VARIABLES[k]: value for k, value in vars(given).items() if value})
    if unused := [each.partition("=")[0] for each in others if each.startswith("--s3_")]:
        raise UserError(f"{unused[0]} is not supported; set AWS's environment variables")
    return others


def pipeline_options(arguments: Sequence[str], workers: int | None = None) -> PipelineOptions:
    """With `workers`, for the cluster that `local_workers` starts."""
    options = PipelineOptions(list(arguments))
    standard = options.view_as(StandardOptions)
    on_dask = workers or any(argument.startswith("--dask_") for argument in arguments)
    name = standard.runner or ("dask" if on_dask else "direct")
    standard.runner = _RUNNERS.get(name.lower().removesuffix("runner"), name)
    if standard.runner == DASK_RUNNER and not find_spec("distributed"):
        raise UserError("--workers and Dask clusters need m3link's [dask] extra; install it")
    try:
        create_runner(standard.runner)  # importing a runner declares its options
    except (ValueError, ImportError) as error:
        raise UserError(first_line(error)) from error
    # Beam would pass over a mistyped option, ours included.
    known = options.get_all_options()
    if unknown := options.get_all_options(retain_unknown_options=True).keys() - known.keys():
        raise UserError(f"unknown option --{min(unknown)}")
    dask = _dask_options(options) if standard.runner == DASK_RUNNER else None
    if workers and (dask is None or dask.address or dask.scheduler_file):
        raise UserError("--workers starts its own cluster; give it no runner or scheduler")
    if dask and not dask.npartitions:  # the default would give one worker 128 units at a time
        dask.partition_size = dask.partition_size or 1
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # as imported, it logs each step
    return options


def is_in_process(options: PipelineOptions) -> bool:
    return options.view_as(StandardOptions).runner == LOCAL_RUNNER


@contextmanager
def local_workers(options: PipelineOptions, workers: int | None) -> Iterator[None]:
    """A Dask cluster on loopback. Beam's own processes listen everywhere, and hang if one dies."""
    if not workers:
        yield
        return
    from distributed import LocalCluster

    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,  # Dask would pause for ever on a model that it can't spill
        silence_logs=logging.CRITICAL,
        # A worker's error comes back to us, and needs no log.
        preload=["import logging; logging.root.setLevel(logging.CRITICAL)"],
    )
    with cluster:
        _dask_options(options).address = cluster.scheduler_address
        yield


def run_pipeline(pipeline: beam.Pipeline) -> PipelineResult:
    result = None
    try:
        result = pipeline.run()
        result.wait_until_finish()
        return result
    except Exception as error:
        message = str(error).partition(" [while running '")[0]
        if isinstance(error, UserError | OSError):
            raise (UserError if isinstance(error, UserError) else JobError)(message) from error
        if message == "KeyboardInterrupt":  # Beam wraps one that arrives inside a step
            raise KeyboardInterrupt from None
        if type(error).__name__ == "KilledWorker":
            raise JobError("workers keep dying on one unit; each may need more memory") from error
        if isinstance(error, CancelledError):
            raise JobError("the Dask scheduler dropped the job; run the command again") from error
        raise
    finally:
        if client := getattr(result, "client", None):  # Dask's runner leaves it open
            client.close()


def counters(result: PipelineResult, namespace: str) -> dict[str, int]:
    """Empty on a runner that has none."""
    try:
        metrics: Any = result.metrics()
        found = metrics.query(MetricsFilter().with_namespace(namespace))["counters"]
    except NotImplementedError:
        return {}
    return {each.key.metric.name: each.result for each in found}


@contextmanager
def following(bar: tqdm, position: Callable[[], int]) -> Iterator[None]:
    """Polls a job's output, during it and after it. That works wherever the workers are."""
    done = Event()

    def follow() -> None:
        pause = 1.0
        while not done.wait(pause):
            started = time.monotonic()
            with suppress(OSError):  # the job will say so, if it lasts
                bar.update(position() - bar.n)
            pause = min(max(1, 50 * (time.monotonic() - started)), _LONGEST_POLL_SECONDS)

    with bar:
        thread = Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
    position()


def _dask_options(options: PipelineOptions) -> Any:
    from apache_beam.runners.dask.dask_runner import DaskOptions

    return options.view_as(DaskOptions)
