"""Photos as cameras, phones and editors save them: the right picture, or a refusal."""

import hashlib
import io
import struct
from contextlib import suppress

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageOps

from cosa_keras import extract, load_encoder
from cosa_keras.annotations.checking import Inspection
from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.annotations.loading import load
from cosa_keras.encoders.regions import Regions
from cosa_keras.features.store import FeatureStore
from cosa_keras.photos.graph_decoding import decode_batch
from cosa_keras.photos.reading import PhotoError, decode_photo, verify_photo

from odd_photos import COLOUR, FOLDER, IGNORED_PROFILES, ODD, P3, SRGB_PROFILES
from photo_files import saved, tiff_of, turned

SIDE = 48
NOISE = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), "uint8")
ENCODER = load_encoder("patches", 2)
FOR_EXPORTS = [name for name, odd in ODD.items() if odd.data.startswith((b"\xff\xd8", b"\x89PNG"))]


def shrunk(photo):
    return tf.image.resize(photo, (SIDE, SIDE), "nearest")


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def in_graph(files):
    return decode_batch(files, shrunk, SIDE)


def plain_key(data):
    return hashlib.sha256(data).hexdigest()[:32]


def keys_of(files, folder):
    examples = []
    for number, data in enumerate(files):
        (path := folder / f"{number}.jpg").write_bytes(data)
        examples.append(Example(number, path.name, path, ("a",), "train"))
    features = extract(Dataset(tuple(examples)), ENCODER, cache=folder)
    return [features.keys[example.path] for example in examples]


@pytest.mark.parametrize("name", ODD)
def test_an_odd_photo_shows_its_picture(name):
    odd = ODD[name]
    verify_photo(odd.data, name)
    found = decode_photo(odd.data, name)
    assert found.shape == odd.rgb.shape
    assert np.abs(found - np.float32(odd.rgb)).mean() <= odd.error


@pytest.mark.parametrize("name", FOR_EXPORTS)
def test_the_graph_gives_that_picture_or_refuses(name):
    odd = ODD[name]
    (photo,), (ok,) = in_graph([odd.data])
    assert ok == odd.served
    if ok:
        assert np.abs(np.float32(photo) - shrunk(np.float32(odd.rgb))).mean() <= odd.error
        np.testing.assert_allclose(np.int32(photo), shrunk(decode_photo(odd.data, name)), atol=1)


def test_the_graph_converts_a_photo_that_is_larger_than_one_strip():
    data = saved(NOISE.repeat(15, 0).repeat(15, 1), "PNG", icc_profile=P3)
    expected = decode_photo(saved(NOISE, "PNG", icc_profile=P3), "")
    assert np.abs(np.int32(expected) - NOISE).mean() > 5
    np.testing.assert_allclose(np.int32(in_graph([data])[0][0]), expected, atol=1)


@pytest.mark.parametrize("name", [*SRGB_PROFILES, *IGNORED_PROFILES])
def test_an_srgb_or_broken_profile_changes_no_pixel(name):
    data = saved(NOISE, "PNG", icc_profile={**SRGB_PROFILES, **IGNORED_PROFILES}[name])
    np.testing.assert_array_equal(decode_photo(data, name), NOISE)
    np.testing.assert_array_equal(in_graph([data])[0][0], NOISE)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"keep_rgb": True}])
def test_a_plain_jpeg_has_pillows_own_pixels(options):
    data = saved(NOISE, "JPEG", comment="mine", **options)
    np.testing.assert_array_equal(decode_photo(data, ""), Image.open(io.BytesIO(data)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (tiff_of(np.float32(COLOUR), photometric="rgb"), "floating-point colour"),
        (saved(COLOUR, "AVIF").replace(b"nclx\0\1\0\x0d", b"nclx\0\x09\0\x10"), "HDR"),
        ((FOLDER / "colour.heic").read_bytes()[:-30], "damaged"),
        ((FOLDER / "colour.avif").read_bytes()[:-30], "damaged"),
    ],
    ids=["float", "HDR", "HEIC", "AVIF"],
)
def test_what_cannot_be_given_rightly_is_refused_with_its_cause(data, cause):
    with pytest.raises(PhotoError, match=f"^mine: .*{cause}"):
        decode_photo(data, "mine")


@pytest.mark.parametrize("name", ["colour.heic", "colour.avif"])
def test_heic_and_avif_are_held_to_the_limit_by_their_header(name):
    data = (FOLDER / name).read_bytes()
    at = data.index(b"ispe") + 8
    data = data[:at] + struct.pack(">II", 13_000, 13_000) + data[at + 8 :]
    with pytest.raises(PhotoError, match="over the limit"):
        decode_photo(data.replace(b"clap", b"free"), name)


def as_pillow_reads_it(data):
    """The pixels that features under a bare key were made from."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype("uint8"))
    white = Image.new("RGBA", image.size, "white")
    return np.asarray(Image.alpha_composite(white, image.convert("RGBA")).convert("RGB"))


@pytest.mark.filterwarnings("ignore:::PIL")
def test_a_photo_that_pillow_alone_misreads_has_a_key_of_its_own(tmp_path):
    files = {name: odd.data for name, odd in ODD.items() if odd.data[4:8] != b"ftyp"}
    misread = {}
    for (name, data), key in zip(files.items(), keys_of(files.values(), tmp_path), strict=True):
        assert key.startswith(plain_key(data))
        with suppress(OSError, ValueError, TypeError, SyntaxError, KeyError, struct.error):
            plain, right = as_pillow_reads_it(data), ODD[name].rgb
            if plain.shape != right.shape or not np.array_equal(plain, decode_photo(data, name)):
                misread[name] = key
    assert len(misread) > 50
    assert [name for name, key in misread.items() if len(key) == 32] == []


def test_other_photos_keep_their_bare_key(tmp_path):
    files = [turned(COLOUR, kind, n) for kind in ("JPEG", "PNG", "TIFF", "WEBP") for n in (1, 6)]
    files += [saved(COLOUR, "GIF"), saved(COLOUR, "JPEG", "CMYK"), saved(COLOUR, "PNG", "RGBA")]
    files += [ODD["colour-turned-raw-profile.png"].data]
    for profile in [*SRGB_PROFILES.values(), *IGNORED_PROFILES.values()]:
        files.append(saved(COLOUR, "JPEG", icc_profile=profile))
    assert keys_of(files, tmp_path) == [plain_key(data) for data in files]


def test_features_of_misread_pixels_are_not_served(tmp_path):
    data = ODD["grey-int32.tif"].data
    stale = Regions(np.zeros((4, ENCODER.identity.width)), np.zeros((4, 4)))
    FeatureStore(tmp_path, ENCODER.identity).add({plain_key(data): stale})
    keys = keys_of([data, ODD["grey-right.png"].data], tmp_path)
    np.testing.assert_array_equal(*map(FeatureStore(tmp_path, ENCODER.identity).features, keys))


def test_check_does_not_trust_features_that_were_made_of_an_unreadable_photo(tmp_path):
    (tmp_path / "a.png").write_bytes(data := ODD["Display P3 PNG"].data[:-60])
    (tmp_path / "c.csv").write_text("image,caption,split\na.png,a dog,train\n")
    inspection = Inspection(load(tmp_path / "c.csv"))
    inspection.photos({plain_key(data)})
    assert [problem.kind for problem in inspection.problems] == ["broken_photo"]
