import subprocess
import sys

import pytest

from m3link.model.labelled import read_labelled

TEXT = "Li Na beat Cibulkova in Australian Open"


def test_link_prints_the_entities(m3link, example_kb):
    rows = m3link("link", TEXT, "--kb", example_kb).splitlines()
    assert rows[2].split()[:4] == ["0-5", "Li", "Na", "Li_Na_(tennis)"]
    assert m3link("link", "", "--kb", example_kb) == "No mentions found.\n"


def test_explain_shows_turns_and_every_stages_scores(m3link, example_kb):
    printed = m3link("link", TEXT, "--kb", example_kb, "--explain", "--effort", "full")
    header, _, *rows = printed.splitlines()
    assert header.split() == [
        "Turn",
        "Mention",
        "Candidate",
        "Prior",
        "Shortlist",
        "Local",
        "Global",
        "Final",
    ]
    answers = [row.split() for row in rows if row.endswith("*")]
    assert [answer[0] for answer in answers] == ["1", "2", "3"]
    assert answers[0][-3] == "-"  # the first turn has no history
    local, global_, final = map(float, answers[2][-4:-1])
    assert final == pytest.approx((local + global_) / 2, abs=0.011)
    assert "Li Na (singer)" in printed


def test_the_installed_command_refuses_in_one_line(example_kb, tmp_path):
    command = [
        sys.executable,
        "-m",
        "m3link.pipelines",
        "annotate",
        "absent.csv",
        "--output",
        "out",
    ]
    done = subprocess.run(
        [*command, "--kb", example_kb], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (2, "m3link: error: absent.csv: no such file\n")


@pytest.mark.parametrize(
    ("module", "avoided"),
    [
        ("pipelines.cli", {"numpy", "torch", "apache_beam"}),
        ("kb_index.build", {"torch", "apache_beam"}),
        ("transforms", {"torch"}),
        ("model.linker", {"apache_beam"}),
    ],
)
def test_heavy_libraries_are_imported_only_where_needed(module, avoided):
    script = f"import sys, m3link.{module}; print(*sys.modules)"
    assert not avoided & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_the_default_models_labels_avoid_every_dev_text(examples, public_data):
    import pandas as pd

    dev = {e.text for path in (public_data / "en" / "dev").iterdir() for e in read_labelled(path)}
    for name in ("headlines", "queries"):
        ids = pd.read_csv(examples / "default-model" / f"{name}-labels.csv")["id"]
        texts = pd.read_parquet(public_data / "corpus" / f"{name}.parquet").set_index("id")["text"]
        assert dev.isdisjoint(texts[ids])
