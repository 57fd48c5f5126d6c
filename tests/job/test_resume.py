import errno
import os
import shutil
import threading
import time
from dataclasses import replace
from itertools import count

import pyarrow.parquet as pq
import pytest
from outputs import column, csv_of, parts_of, rejected_in, report_of

from m3link.kb_index.errors import JobError
from m3link.kb_index.locations import Location
from m3link.kb_index.store import open_kb
from m3link.model.config import model_folder, read_config
from m3link.model.coref.weights import load_weights
from m3link.model.storage import save_config
from m3link.pipelines.cli import main
from m3link.pipelines.job import claim
from m3link.transforms.write import WriteChunks


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def own_kb(example_kb, tmp_path):
    return shutil.copytree(example_kb, tmp_path / "kb")


@pytest.fixture
def killed(monkeypatch, capsys):
    """Runs a command whose changes to storage all fail from some step on, as after a kill."""

    def run(arguments, is_last):
        dead = threading.Event()

        def mortal(method):
            def call(location, *rest):
                if dead.is_set() or is_last(location):
                    dead.set()
                    raise OSError("killed")
                return method(location, *rest)

            return call

        with monkeypatch.context() as patch:
            for name in ("write", "delete", "delete_folder"):
                patch.setattr(Location, name, mortal(getattr(Location, name)))
            main([*map(str, arguments), "--quiet"])
        capsys.readouterr()
        return dead.is_set()

    return run


def at_part(number):
    parts = count(1)
    return lambda location: location.name.endswith(".parquet") and next(parts) == number


def revisions_in(folder):
    return [pq.read_schema(p).metadata[b"m3link.kb_revision"].decode() for p in parts_of(folder)]


@pytest.mark.parametrize(
    ("options", "most_steps"),
    [([], 100), (["--overwrite", "--effort", "fast"], 14)],  # once it links, the two are alike
)
def test_a_kill_at_any_step_is_mended_by_the_same_command(
    m3link, job, put, killed, out, options, most_steps
):
    """One file stays, one changes, and one arrives with a new column and a bad row."""
    put("in/a.csv", csv_of("a"))
    put("in/b.csv", csv_of("old"))
    m3link(*job("in"))
    before = out.rename(out.with_name("before"))
    put("in/b.csv", csv_of("b"))
    put("in/c.csv", "id,text,extra\nc,who won,1\nbad,,,row\n")
    command = [*job("in"), "--unit-rows", 1, "--max-rejected", 1, *options]
    m3link(*command, "--output", unbroken := out.with_name("unbroken"))
    expected = pq.read_table(unbroken).drop_columns("entities").to_pylist()

    for step in range(most_steps):
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(before, out)
        steps = count()
        if not killed(command, lambda _, steps=steps, step=step: next(steps) >= step):
            break
        if (out / "_SUCCESS").exists():
            assert column(out, "id") in (["a", "old"], ["a", "b", "c"])
        assert all(pq.read_table(part) is not None for part in parts_of(out))
        m3link(*command)
        assert pq.read_table(out).drop_columns("entities").to_pylist() == expected, step
        assert report_of(out)["output"] == report_of(unbroken)["output"]
        assert rejected_in(out) == rejected_in(unbroken)
    assert step >= min(20, most_steps - 1)


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_finished_units_are_skipped(m3link, job, put, killed, out, options):
    put("in.csv", csv_of(*"abcd"))
    command = [*job("in.csv"), "--unit-rows", 1, *options]
    assert killed(command, at_part(3))
    finished = parts_of(out)
    assert len(finished) == 2 and not (out / "_SUCCESS").exists()
    assert report_of(out)["status"] == "running"
    assert "2 kept" in m3link(*command)
    assert finished.items() < parts_of(out).items()
    assert report_of(out)["findings"]["links"] == 4
    written = [file.stat().st_mtime_ns for file in out.rglob("*") if file.is_file()]
    assert (out / "_SUCCESS").stat().st_mtime_ns == max(written)


def test_a_lost_part_is_written_again(m3link, job, put, out):
    put("in.csv", csv_of(*"abc"))
    m3link(*job("in.csv"), "--unit-rows", 1)
    min(parts_of(out)).unlink()
    assert "2 kept" in m3link(*job("in.csv"), "--unit-rows", 1)
    assert column(out, "id") == [*"abc"]


def test_a_rerun_does_only_new_and_changed_files(m3link, job, put, out):
    put("in/a.csv", csv_of("a"))
    put("in/b.csv", csv_of("b1", "b2"))
    m3link(*job("in"))
    first = parts_of(out)
    assert "Nothing was new" in m3link(*job("in"))
    assert parts_of(out) == first and report_of(out)["findings"]["rows_in"] == 3
    put("in/b.csv", csv_of("b3"))
    put("in/c.csv", csv_of("c"))
    m3link(*job("in"))
    assert column(out, "id") == ["a", "b3", "c"]
    assert parts_of(out)[min(first)] == first[min(first)]
    assert (report_of(out)["run"]["rows"], report_of(out)["output"]["rows_out"]) == (2, 3)


def test_files_that_are_gone_moved_or_not_listed(m3link, refusal, job, put, out, tmp_path):
    for name in "abc":
        put(f"in/{name}.csv", csv_of(name))
        m3link(*job(f"in/{name}.csv"))
    (tmp_path / "in").rename(tmp_path / "moved")
    assert "Nothing was new" in m3link(*job("moved"))
    (tmp_path / "moved/a.csv").unlink()
    assert "a.csv is gone" in refusal(*job("moved"))
    m3link(*job("moved"), "--removed", "keep")
    assert column(out, "id") == [*"abc"]
    m3link(*job("moved/*.csv"), "--removed", "drop")
    assert column(out, "id") == [*"bc"]


def test_a_file_ends_on_its_revision_and_new_files_take_the_next(
    m3link, job, put, killed, out, own_kb
):
    put("in/a.csv", csv_of("a1", "a2"))
    command = [*job("in"), "--kb", own_kb, "--unit-rows", 1]
    assert killed(command, at_part(2))
    old = open_kb(own_kb).info.revision
    m3link("kb", "add", "--kb", own_kb, "--id", "z", "--title", "Zorblax Labs")
    put("in/b.csv", "id,text\nb,Zorblax Labs raises funds\n")
    m3link(*command)
    assert revisions_in(out) == [old, old, open_kb(own_kb).info.revision]
    assert column(out, "entities")[2][0]["entity_id"] == "z"


def test_a_file_whose_revision_is_gone_starts_again(m3link, job, put, killed, out, make_kb):
    put("in.csv", csv_of("a1", "a2"))
    command = [*job("in.csv"), "--kb", make_kb("id,title\n0,Oslo\n"), "--unit-rows", 1]
    assert killed(command, at_part(2))
    for build in (1, 2):
        kb = make_kb(f"id,title\n{build},Oslo\n")
    m3link(*command)
    assert revisions_in(out) == [open_kb(kb).info.revision] * 2


def test_another_job_is_never_mixed_in(m3link, refusal, job, put, out, make_kb, own_kb, tmp_path):
    put("in.csv", csv_of("a"))
    m3link(*job("in.csv"))
    notes, before = put("out/notes.txt", "mine"), parts_of(out)
    model = shutil.copytree(model_folder("english"), tmp_path / "model")
    save_config(replace(read_config(model), name_threshold=0.9), model)
    for different, options in {
        "effort": ["--effort", "fast"],
        "concepts": ["--concepts"],
        "min_score": ["--min-score", 0.5],
        "model": ["--model", model],
        "flat": ["--flat"],
        "encoding": ["--encoding", "cp1252"],
        "text_column": ["--text-column", "id"],
        "KB": ["--kb", make_kb("id,title\na,Alpha\n", name="other")],
    }.items():
        assert f"different {different}; choose" in refusal(*job("in.csv"), *options)
    m3link(*job("in.csv"), "--kb", own_kb)  # a copy is the same KB
    assert parts_of(out) == before
    put("other.csv", csv_of("b"))
    m3link(*job("other.csv"), "--effort", "fast", "--overwrite")
    assert (column(min(parts_of(out)), "id"), len(parts_of(out))) == (["b"], 1)
    assert notes.read_text() == "mine"


def test_coreference_and_its_weights_are_settings(m3link, refusal, job, put, tmp_path):
    pytest.importorskip("en_core_web_sm")
    put("in.csv", csv_of("a"))
    m3link(*job("in.csv"), "--coref")
    assert "different coref; choose" in refusal(*job("in.csv"))
    put("same/coreference.json", load_weights(None).to_json())
    assert "Nothing was new" in m3link(*job("in.csv"), "--coref-model", tmp_path / "same")
    shipped = load_weights(None)
    other = replace(shipped, confidence=dict.fromkeys(shipped.confidence, 0.0))
    put("other/coreference.json", other.to_json())
    assert "different coref_model" in refusal(*job("in.csv"), "--coref-model", tmp_path / "other")


def test_a_second_job_fails_while_the_first_runs(m3link, failure, job, put, out):
    put("in.csv", csv_of("a"))
    with claim.claimed(Location.of(out)):
        assert "another job is writing" in failure(*job("in.csv"), "--overwrite")
    m3link(*job("in.csv"))


def test_a_job_on_another_machine_holds_the_folder_while_its_pulse_beats(monkeypatch, out, put):
    monkeypatch.setattr(claim, "PULSE_SECONDS", 0.05)
    monkeypatch.setattr(claim, "SILENCE_SECONDS", 1)
    with claim.claimed(Location.of(out)) as first:
        claim._machine_lock(first.claim).unlink()
        with pytest.raises(JobError, match="another job"), claim.claimed(Location.of(out)):
            pass
    left = put(f"out/_m3link/claims/{'0' * 32}", "")
    with claim.claimed(Location.of(out)):
        assert not left.exists()


def test_jobs_that_start_together_never_hold_the_folder_together(out):
    holders, most = [], []

    def hold():
        try:
            with claim.claimed(Location.of(out)):
                holders.append(1)
                time.sleep(0.02)
                most.append(len(holders))
                holders.pop()
        except JobError:
            pass

    threads = [threading.Thread(target=hold) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert set(most) == {1}


def test_workers_write_nothing_once_their_job_is_taken_over(failure, job, put, out, monkeypatch):
    def after_takeover(self, chunk, process=WriteChunks.process):
        shutil.rmtree(out / "_m3link/claims")
        yield from process(self, chunk)

    monkeypatch.setattr(WriteChunks, "process", after_takeover)
    put("in.csv", csv_of("a"))
    assert "taken over" in failure(*job("in.csv"))
    assert not parts_of(out)


def test_a_full_disk_is_named_and_the_job_resumes(m3link, failure, job, put, out, monkeypatch):
    def fsync(descriptor, sync=os.fsync):
        if len(parts_of(out)) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    put("in.csv", csv_of(*"abcd"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        line = failure(*job("in.csv"), "--unit-rows", 1)
    assert "No space left on device; free some space" in line
    assert not [*out.glob("_SUCCESS"), *out.rglob("*.tmp"), *rejected_in(out)]
    assert "2 kept" in m3link(*job("in.csv"), "--unit-rows", 1)
    assert column(out, "id") == [*"abcd"]
