"""The multilingual model, on the Chinese example KB."""

import pandas as pd
import pytest

from m3link.kb_index.build import build_index
from m3link.kb_index.errors import UserError
from m3link.model import Linker
from m3link.model.config import WEIGHTS_FILE, model_folder


@pytest.fixture(scope="module")
def chinese_kb(examples, tmp_path_factory):
    folder, tables = tmp_path_factory.mktemp("chinese"), examples / "chinese"
    build_index(tables / "entities.csv", tables / "aliases.csv", folder)
    return folder


@pytest.fixture(scope="module")
def chinese(chinese_kb):
    return Linker(chinese_kb, device="cpu")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("姚明回到上海", {"姚明": "yao-ming", "上海": "shanghai"}),
        ("苹果发布iPhone新品", {"苹果": "apple-company", "iPhone": "iphone"}),
        ("蘋果發佈ｉＰｈｏｎｅ新品", {"蘋果": "apple-company", "ｉＰｈｏｎｅ": "iphone"}),
        ("姚明抵達台北", {"姚明": "yao-ming", "台北": "taipei"}),
        ("李娜澳网决赛逆转夺冠", {"李娜": "li-na-tennis", "澳网": "australian-open"}),
        ("李娜新歌登上音乐排行榜", {"李娜": "li-na-singer"}),
        ("NASA delays its Moon landing", {"NASA": "nasa"}),
    ],
)
def test_a_chinese_kb_gets_a_model_that_links_unsegmented_text(chinese, text, expected):
    [found] = chinese.link([text])
    assert {text[a.start : a.end]: a.entity_id for a in found if a.entity_id} == expected


def test_the_adapter_is_small():
    assert (model_folder("multilingual") / WEIGHTS_FILE).stat().st_size < 10e6


def test_the_english_model_refuses_chinese_but_not_a_quoted_name(linker):
    with pytest.raises(UserError, match="--model multilingual"):
        linker.link(["Oslo", "姚明回到上海"])
    [found] = linker.link(["flights from Oslo (奥斯陆) to Lisbon today"])
    assert "Lisbon" in [each.entity_id for each in found]


def test_a_chinese_job_names_its_model(m3link, examples, chinese_kb, tmp_path):
    m3link("annotate", examples / "chinese/headlines.csv", "--kb", chinese_kb, "--output", tmp_path)
    assert pd.read_parquet(tmp_path)["entities"].map(len).all()
    assert "multilingual@" in (tmp_path / "_run.json").read_text("utf-8")


def test_training_an_english_backbone_on_chinese_is_refused(refusal, chinese_kb, tmp_path):
    labelled = tmp_path / "set.jsonl"
    mention = '{"start": 0, "end": 2, "entity_id": "yao-ming"}'
    labelled.write_text(f'{{"text": "姚明回到上海", "mentions": [{mention}]}}\n', "utf-8")
    sets = ["--train", labelled, "--dev", labelled, "--output", tmp_path / "model"]
    assert "--from multilingual" in refusal("train", "--kb", chinese_kb, *sets)
