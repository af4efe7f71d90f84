"""Both photo decoders: Pillow's, and the export's in TensorFlow ops."""

import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import load_encoder
from cosa_keras.photos.files import find_photos
from cosa_keras.photos.graph_decoding import decode_batch
from cosa_keras.photos.reading import PhotoError, decode_photo

from photo_files import STORED, enormous_png, saved, turned, turned_by_xmp, with_exif_last

# Six flat blocks: no turn or flip leaves it the same, and lossy formats keep it.
BLOCKS = [[(255, 0, 0), (0, 255, 0), (0, 0, 255)], [(255, 255, 0), (0, 0, 0), (255, 255, 255)]]
PICTURE = np.array(BLOCKS, "uint8").repeat(16, 0).repeat(16, 1)
GREY = PICTURE[..., 0] // 2 + PICTURE[..., 1] // 4
ENCODER = load_encoder("patches", 4)


def assert_shows(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found[8::16, 8::16], expected[8::16, 8::16], atol=12)


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def in_graph(files):
    return decode_batch(files, ENCODER.resize, ENCODER.size)


KINDS = [
    *[(kind, "RGB", {}) for kind in ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF")],
    *[(kind, "P", {}) for kind in ("PNG", "BMP", "TIFF")],
    *[(kind, "RGBA", {}) for kind in ("PNG", "WEBP", "TIFF")],
    *[(kind, "CMYK", {}) for kind in ("JPEG", "TIFF")],
    ("JPEG", "RGB", {"progressive": True}),
]
GREYS = [
    saved(GREY, "JPEG"),
    saved(GREY, "PNG"),
    saved(GREY, "PNG", "LA"),
    saved(GREY.astype("uint16") * 257, "PNG"),
    saved(GREY.astype("uint16") * 257, "TIFF"),
]


@pytest.mark.parametrize(("kind", "mode", "options"), KINDS)
def test_every_format_shows_the_same_picture(kind, mode, options):
    assert_shows(decode_photo(saved(PICTURE, kind, mode, **options), "x"), PICTURE)


@pytest.mark.parametrize("number", range(len(GREYS)))
def test_grey_keeps_its_levels(number):
    assert_shows(decode_photo(GREYS[number], "x"), np.dstack([GREY] * 3))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_is_turned_upright(kind, orientation):
    assert_shows(decode_photo(turned(PICTURE, kind, orientation), "x"), PICTURE)


def test_what_is_transparent_is_white():
    assert (decode_photo(saved(np.zeros((4, 4, 4), "uint8"), "PNG"), "x") == 255).all()


def test_the_graph_gives_pillows_pixels_on_jpeg_and_png():
    noise = np.random.default_rng(0).integers(0, 256, (50, 70, 4), "uint8")
    files = [
        *[saved(PICTURE, k, mode, **more) for k, mode, more in KINDS if k in ("JPEG", "PNG")],
        *GREYS[:4],
        *[
            turned(PICTURE, k, n, endian)
            for k in ("JPEG", "PNG")
            for n in STORED
            for endian in "<>"
        ],
        saved(noise, "PNG"),
        saved(noise, "JPEG", "RGB"),
    ]
    photos, ok = in_graph(files)
    assert ok.numpy().all()
    for number, file in enumerate(files):
        expected = ENCODER.resize(decode_photo(file, "x"))
        np.testing.assert_allclose(photos[number], expected, atol=1, err_msg=f"file {number}")


def test_both_decoders_find_an_orientation_wherever_programs_write_it():
    noise = np.random.default_rng(0).integers(0, 8, (320, 480, 3), "uint8")
    large = PICTURE.repeat(10, 0).repeat(10, 1) ^ noise
    files = [
        *[with_exif_last(turned(pixels, "PNG", 6)) for pixels in (PICTURE, large)],
        *[turned_by_xmp(PICTURE, kind, n) for kind in ("JPEG", "PNG") for n in (1, 3, 8)],
        turned_by_xmp(PICTURE, "JPEG", 6, "<tiff:Orientation>{}</tiff:Orientation>"),
    ]
    assert len(files[1]) > 2**17
    for file, photo in zip(files, in_graph(files)[0], strict=True):
        for found in (photo, ENCODER.resize(decode_photo(file, "x"))):
            assert np.abs(np.int32(found) - np.int32(ENCODER.resize(PICTURE))).mean() < 20


BAD = {
    "empty file": b"",
    "not a photo": b"<html>",
    "damaged photo": saved(PICTURE, "JPEG")[:-120],
    "over the limit of 150,000,000 pixels": enormous_png(),
    "65,535 along a side": saved(np.zeros((1, 65_536), "uint8"), "PNG"),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_photo_is_named_with_its_cause(cause):
    with pytest.raises(PhotoError, match=f"^holiday.jpg: .*{cause}"):
        decode_photo(BAD[cause], "holiday.jpg")


def test_in_the_graph_a_bad_photo_fails_only_its_own_row():
    good = saved(PICTURE, "PNG")
    bad = [*BAD.values(), good[:20], b"\xff\xd8\xff", saved(PICTURE, "TIFF")]
    photos, ok = in_graph([good, *bad, good])
    assert ok.numpy().tolist() == [True, *[False] * len(bad), True]
    np.testing.assert_array_equal(photos[-1], ENCODER.resize(PICTURE))
    assert not in_graph(bad)[1].numpy().any()


def test_a_folders_photos_are_found_without_its_debris(tmp_path):
    for name in ("a.JPG", "c.HEIC", "deep/b.tiff", "._a.JPG", "__MACOSX/c.jpg", "Thumbs.db"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_photos(tmp_path) == [tmp_path / n for n in ("a.JPG", "c.HEIC", "deep/b.tiff")]
