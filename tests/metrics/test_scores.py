"""Scores against pycocoevalcap. Only its tokenizer needs Java."""

import json
import random

import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from cosa_keras import CosaError, score
from cosa_keras.metrics.ptb import ptb_tokens

from commands import cosa, mistake, score_files
from official import needs_java, official_tokens

TOKENS = [
    ("A dog runs .", "a dog runs"),
    ("The man's dog can't swim, and cannot fly.", "the man 's dog ca n't swim and can not fly"),
    ("A T-shirt (red) costs $3.50!", "a t-shirt -lrb- red -rrb- costs $ 3.50"),
    ('A sign says "Main St. north"', "a sign says main st. north"),
    ("The U.S. flag at 10:30; black & white", "the u.s. flag at 10:30 black & white"),
    ("Two girls' hats... and/or caps", "two girls hats and/or caps"),
]


@pytest.mark.parametrize(("caption", "tokens"), TOKENS)
def test_tokens_follow_the_treebank(caption, tokens):
    assert ptb_tokens(caption) == tokens.split()


@needs_java
def test_those_are_the_official_tokens():
    official = official_tokens({0: [caption for caption, _ in TOKENS]})
    assert official[0] == [tokens for _, tokens in TOKENS]


@pytest.mark.full
@needs_java
def test_real_captions_get_the_official_tokens(real_data):
    lines = (real_data / "flickr8k" / "Flickr8k.token.txt").read_text().splitlines()
    captions = [line.split("\t")[1] for line in lines]
    for name in ("captions_val2017", "magic_references", "magic_predictions"):
        content = json.loads((real_data / "coco" / f"{name}.json").read_text())
        entries = content if isinstance(content, list) else content["annotations"]
        captions += [" ".join(entry["caption"].split()) for entry in entries]
    official = official_tokens({0: captions})[0]
    pairs = zip(map(ptb_tokens, captions), official, strict=True)
    different = [(" ".join(ours), theirs) for ours, theirs in pairs if ours != theirs.split()]
    print(len(captions), len(different), *different, sep="\n")
    assert len(different) <= 0.0005 * len(captions)


@pytest.mark.parametrize("seed", range(10))
def test_scores_equal_the_official_ones_on_random_sentences(seed):
    chance = random.Random(seed)

    def sentence():
        return " ".join(chance.choices(["dog", "cat", "on", "the", "mat"], k=chance.randint(1, 12)))

    captions = [sentence() for _ in range(chance.randint(2, 20))]
    references = [[sentence() for _ in range(chance.randint(1, 6))] for _ in captions]
    pair = dict(enumerate(references)), {n: [caption] for n, caption in enumerate(captions)}
    official = [
        *Bleu(4).compute_score(*pair, verbose=0)[0],
        Rouge().compute_score(*pair)[0],
        Cider().compute_score(*pair)[0],
    ]
    *ours, _ = score(captions, references).values()
    assert ours == pytest.approx([100 * value for value in official], abs=1e-8)


def test_magics_published_predictions_get_the_official_scores(real_data):
    files = [real_data / "coco" / f"magic_{part}.json" for part in ("predictions", "references")]
    scores = json.loads(cosa("score", *files, "--json").stdout)
    official = {"BLEU-4": 12.877809, "ROUGE-L": 39.879453, "CIDEr-D": 49.288735}
    assert {name: scores[name] for name in official} == pytest.approx(official, abs=0.01)


def test_empty_captions_score_zero():
    *values, _ = score(["", ""], [["a dog"], ["a cat"]]).values()
    assert values == pytest.approx([0] * 6, abs=1e-9)


def test_references_must_be_lists():
    with pytest.raises(CosaError, match="list of one or more captions"):
        score(["a", "b"], ["a dog", "a cat"])


def test_each_images_scores_are_the_official_ones(tmp_path):
    captions = {1: ["a dog"], 2: ["a dog"]}
    command = score_files(tmp_path, [(str(image), text) for image, (text,) in captions.items()])
    cosa(*command, "--per-image", tmp_path / "each.json")
    each, pair = (
        json.loads((tmp_path / "each.json").read_text()),
        ({1: ["a dog"], 2: ["a cat"]}, captions),
    )
    assert [image["image_id"] for image in each] == [1, 2]
    for name, official in {
        "BLEU-2": Bleu(4).compute_score(*pair, verbose=0)[1][1],
        "ROUGE-L": Rouge().compute_score(*pair)[1],
        "CIDEr-D": Cider().compute_score(*pair)[1],
    }.items():
        assert [image[name] / 100 for image in each] == pytest.approx(list(official), abs=1e-8)


def test_a_score_on_a_few_photos_comes_with_a_warning(tmp_path):
    result = cosa(*score_files(tmp_path, [(1, "a dog"), (2, "a cat")]))
    assert "Warning: Scores on only 2 photos" in result.stderr


def test_ids_match_as_text_or_numbers(tmp_path):
    result = cosa(*score_files(tmp_path, [("2", "A cat."), (1, "a dog")]))
    assert json.loads(result.stdout)["ROUGE-L"] == 100


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([(1, "a"), ("1", "b")], "image 1 has a second caption"),
        ([(1, "a"), (3, "b")], "no references for these image ids: 3"),
        ([(1, "a")], "two or more images"),
        ([(1, "a"), (2, None)], "entry 1: `caption` must be text"),
    ],
)
def test_a_wrong_result_file_gets_its_cause(tmp_path, results, message):
    assert message in mistake(*score_files(tmp_path, results))
