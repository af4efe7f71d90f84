"""Other scripts, through the vocabulary, a saved model, its export and the scorer."""

import json
import random
import unicodedata

import pytest
import tensorflow as tf

from cosa_keras import Vocabulary, load_data, score
from cosa_keras.metrics.ptb import ptb_tokens
from cosa_keras.text.tokenizer import Tokenizer, default_words

from commands import cosa, json_lines, train
from formats import table, write

WORDS = {
    "ÜBER die Straße": "über die straße",
    "कुत्ता दौड़ता है।": "कुत्ता दौड़ता है",
    "كلب يركض، على العشب": "كلب يركض على العشب",
    "一只狗在草地上跑。": "一 只 狗 在 草 地 上 跑",
    "犬がボールで2回あそぶ": "犬 が ボ ー ル で 2 回 あ そ ぶ",
    "หมาวิ่ง": "ห ม า วิ่ ง",
    "개가 달린다": "개가 달린다",
    "T恤和3.5米": "t 恤 和 3.5 米",
}


@pytest.mark.parametrize(("caption", "words"), WORDS.items())
def test_the_vocabulary_and_the_scorer_find_the_same_words(caption, words):
    expected = unicodedata.normalize("NFC", words).split()
    assert Tokenizer()([caption])[0] == default_words(caption) == ptb_tokens(caption) == expected


def test_they_agree_on_random_text_of_every_unspaced_script():
    blocks = [(0xE00, 0xF00), (0x1000, 0x1060), (0x1780, 0x17D0), (0x3041, 0x3100)]
    blocks += [(0x4E00, 0x4E80), (0x20000, 0x20020), (0xFF66, 0xFFA0), (0x900, 0x970), (97, 123)]
    letters = [chr(n) for block in blocks for n in range(*block)]
    # As of Unicode 3.2, which every library knows.
    letters = [x for x in letters if unicodedata.ucd_3_2_0.category(x)[0] in "LM"] + [" "] * 50
    chance = random.Random(0)
    captions = ["".join(chance.choices(letters, k=20)) for _ in range(500)]
    assert Tokenizer()(captions) == list(map(default_words, captions))
    assert Tokenizer()(captions) == list(map(ptb_tokens, captions))


def test_check_counts_the_words_that_training_sees(real_data):
    captions = load_data(real_data / "coco" / "captions_val2017.json").captions
    assert Tokenizer()(captions) == list(map(default_words, captions))


def test_unspaced_words_are_joined_again():
    vocabulary = Vocabulary.from_captions(["一只狗 and 猫"], min_count=1)
    assert vocabulary.decode(vocabulary.encode(["一只狗 and 猫"])[0]) == "一只狗 and 猫"


def test_the_signature_says_when_scripts_were_split():
    found = score(["一只狗", "一只猫"], [["一只狗在跑"], ["一只猫在睡"]])
    assert found["signature"].startswith("tok:ptb+char|")
    assert found["BLEU-1"] == pytest.approx(100 * 2.718281828 ** (1 - 10 / 6))
    assert score(["über", "é"], [["über"], ["é"]])["signature"].startswith("tok:ptb|")


@pytest.mark.full
def test_a_model_says_its_caption_in_every_script_and_so_does_its_export(scenes, tmp_path):
    caption = "über straße कुत्ता كلب 一只狗"
    photos = sorted((scenes / "images").iterdir())
    rows = [(photo, caption.replace("über", "ÜBER")) for photo in photos]
    data, run = write(tmp_path / "c.csv", table([("image", "text"), *rows])), tmp_path / "run"
    train(data, run, "epochs=10", "lr=0.02", recipe="demo")
    (found,) = json_lines(cosa("caption", photos[0], "--model", run, "--json").stdout)
    assert found["caption"] == caption
    served = tf.saved_model.load(cosa("export", run, tmp_path / "export").stdout.strip())
    answer = served.signatures["serving_default"](tf.constant([photos[0].read_bytes()]))
    assert answer["caption"].numpy()[0].decode() == caption
    scores = json.loads(cosa("evaluate", run, "--data", data, "--split=all", "--json").stdout)
    assert scores["BLEU-4"] == pytest.approx(100)
