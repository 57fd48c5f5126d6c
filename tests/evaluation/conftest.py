import json

import pytest


@pytest.fixture
def write_set(tmp_path):
    """Writes JSON Lines from rows of a text and its mentions, each (surface, id[, score])."""

    def write(name, rows, ids=None):
        lines = [
            {
                **({"id": ids[number]} if ids else {}),
                "text": text,
                "mentions": [
                    {"start": (start := text.index(surface)), "end": start + len(surface)}
                    | dict(zip(("entity_id", "score"), answer, strict=False))
                    for surface, *answer in mentions
                ],
            }
            for number, (text, *mentions) in enumerate(rows)
        ]
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
        return path

    return write


@pytest.fixture
def evaluate(m3link, tmp_path):
    """Runs the command into a folder of `tmp_path`, and gives its metrics."""

    def run(*arguments, folder="report"):
        m3link("evaluate", *arguments, "--output", tmp_path / folder)
        return json.loads((tmp_path / folder / "metrics.json").read_text("utf-8"))

    return run
