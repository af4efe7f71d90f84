"""N-best lists, samples and lengths, from the command line."""

import json
import shutil

import pytest
from pycocotools.coco import COCO

from cosa_keras import Captioner, CosaError, load_model

from commands import cosa, json_lines, mistake


@pytest.fixture(scope="module")
def photos(scenes):
    return sorted((scenes / "images").glob("test-*"))[:2]


def captions(run, *arguments):
    return json_lines(cosa("caption", "--model", run, "--json", *arguments).stdout)


def test_n_best_widens_the_beam_and_max_length_cuts(run, photos):
    lines = captions(run, photos[0], "--n-best=5", "--max-length=3")
    assert len({line["caption"] for line in lines}) == 5
    for line in lines:
        assert len(line["caption"].split()) + line["finished"] <= 3


def test_samples_depend_on_the_seed_and_not_on_batch_mates(run, photos):
    both, alone, other = (
        [line["caption"] for line in captions(run, *arguments, "--samples=3")]
        for arguments in (photos, photos[1:], [photos[1], "--seed=1"])
    )
    assert both[3:] == alone != other
    assert len(set(both)) > 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--n-best=3", "--beam=2"], "need a beam of 3"),
        (["--samples=2", "--beam=2"], "Choose one way"),
        (["--temperature=0"], "`temperature` must be above 0"),
        (["--length-penalty=nan"], "`length_penalty` must be a number"),
        (["--max-length=1000"], "`max_length` must be at most 512"),
    ],
)
def test_a_wrong_option_is_named(run, photos, flags, message):
    assert message in mistake("caption", *photos, "--model", run, *flags)


def test_a_model_of_nans_gets_a_message(run, photos):
    model = load_model(run)
    model.cell.ham.classifier.bias.assign(model.cell.ham.classifier.bias * float("nan"))
    with pytest.raises(CosaError, match="not finite"):
        Captioner(model).caption(photos)


def test_a_file_with_no_captions_gets_results_that_pycocotools_loads(run, photos, tmp_path):
    images = [{"id": 7 + n, "file_name": photo.name} for n, photo in enumerate(photos)]
    (tmp_path / "info.json").write_text(json.dumps({"info": {}, "images": images}))
    for photo in photos:
        shutil.copy(photo, tmp_path)
    cosa("evaluate", run, "--data", tmp_path / "info.json", "--out", out := tmp_path / "out.json")
    assert [set(entry) for entry in json.loads(out.read_text())] == [{"image_id", "caption"}] * 2
    assert sorted(COCO(tmp_path / "info.json").loadRes(str(out)).getImgIds()) == [7, 8]
