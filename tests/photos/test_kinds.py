"""Bytes, PIL images and arrays give the picture that a file would."""

import io
import weakref

import numpy as np
import pytest
from PIL import Image, ImageOps, ImageSequence

from cosa_keras import Captioner, CosaError, limits, save_explanation
from cosa_keras.photos.kinds import by_name, sources_of
from cosa_keras.photos.reading import PhotoError, read_photo
from cosa_keras.photos.resizing import read_square

from odd_photos import COLOUR, GREY, ODD
from photo_files import enormous_png, saved, turned, turned_by_xmp


def pictures(photos):
    return [read_photo(source) for _, source in sources_of(photos)]


def opened(data, load=False):
    image = Image.open(io.BytesIO(data))
    if load:
        image.load()
    return image


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_an_image_is_turned_upright_once(kind, orientation):
    data = turned(COLOUR, kind, orientation)
    right = np.asarray(ImageOps.exif_transpose(opened(data)))
    given = [data, opened(data), opened(data, load=True), opened(data).convert("RGBA")]
    for picture in pictures([*given, ImageOps.exif_transpose(opened(data))]):
        np.testing.assert_array_equal(picture, right)


def test_an_image_is_turned_by_its_xmp_too():
    (picture,) = pictures(opened(turned_by_xmp(COLOUR, "PNG", 6), load=True))
    np.testing.assert_array_equal(picture, COLOUR)


@pytest.mark.parametrize(
    "name",
    [
        *("Display P3 PNG", "P3 palette", "P3 with opacity", "CMYK JPEG", "linear grey TIFF"),
        *("deep linear grey", "a camera's mark for Adobe RGB", "grey-12-bits-in-16.png"),
        *("grey-float-0-1.tif", "grey-int32.tif", "colour-turned-raw-profile.png"),
        *("colour-turned-6.heic", "colour-p3-by-number.heic", "colour-p3-profile.heic"),
    ],
)
def test_a_loaded_image_keeps_its_profile_depth_and_opacity(name):
    (picture,) = pictures(opened(ODD[name].data, load=True))
    assert np.abs(picture - ODD[name].rgb.astype(float)).mean() < ODD[name].error


@pytest.mark.parametrize("mode", Image.MODES)
def test_every_mode_is_read(mode):
    halves = np.repeat([[0, 255]], 4, axis=1).astype("uint8")
    by_way_of = {"La": "LA", "RGBa": "RGBA", "LAB": "RGB", "HSV": "RGB"}.get(mode, "L")
    (picture,) = pictures(Image.fromarray(halves).convert(by_way_of).convert(mode))
    np.testing.assert_allclose(picture, np.dstack([halves] * 3), atol=2)


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_a_transparent_key_is_white(mode):
    image = Image.new(mode, (2, 2))
    image.info["transparency"] = (0, 0, 0) if mode == "RGB" else 0
    assert (pictures(image)[0] == 255).all()


def test_an_image_as_it_was_opened_is_reduced_as_its_file_is_and_stays_unloaded(tmp_path):
    Image.fromarray(COLOUR).resize((1000, 1000)).save(file := tmp_path / "a.jpg")
    with Image.open(file) as image:
        ((_, source),) = sources_of(image)
        np.testing.assert_array_equal(read_square(source, 24), read_square(file, 24))
        assert image.tile
        image.paste("red", (0, 0, *image.size))
        assert (pictures(image)[0] == (255, 0, 0)).all()


def test_an_array_is_one_photo_unless_it_has_four_axes_or_holds_paths(tmp_path):
    grey, clear = np.dstack([GREY] * 3), np.dstack([COLOUR, 0 * GREY])
    Image.fromarray(COLOUR).save(file := tmp_path / "a.png")
    for given, expected in [
        (COLOUR, [COLOUR]),
        (COLOUR[::-1, :, ::-1], [COLOUR[::-1, :, ::-1]]),
        (GREY, [grey]),
        (GREY[..., None], [grey]),
        (clear, [np.full_like(COLOUR, 255)]),
        (np.stack([COLOUR, grey]), [COLOUR, grey]),
        (np.array([str(file)] * 2), [COLOUR] * 2),
    ]:
        np.testing.assert_array_equal(pictures(given), expected)


def test_frames_that_share_one_buffer_or_image_are_each_read():
    def frames():
        buffer = np.empty((4, 4), "uint8")
        for level in (0, 100, 200):
            buffer[:] = level
            yield buffer

    first, *rest = (Image.fromarray(frame.copy()) for frame in frames())
    first.save(gif := io.BytesIO(), "GIF", save_all=True, append_images=rest)
    for photos in (frames(), ImageSequence.Iterator(Image.open(gif))):
        taken = list(sources_of(photos))
        assert [read_photo(source).max() for _, source in taken] == [0, 100, 200]


def test_a_photo_is_let_go_once_it_has_its_result():
    results = by_name(lambda sources: map(weakref.ref, sources), [GREY] * 3)
    (name, first), _ = next(results), next(results)
    assert (name, first()) == ("<photo 0>", None)


@pytest.mark.parametrize(
    ("photo", "message"),
    [
        (None, "Received: NoneType"),
        ([GREY, 3], "Received: int, as <photo 1>"),
        ([[GREY]], "Received: list"),
        (io.BytesIO(b"a\nb"), r"Give its `read\(\)`"),
        (COLOUR / 255, "must be uint8.*Received: float64"),
        (np.zeros((3, 8, 9), "uint8"), r"shape \[3, 8, 9\]"),
        (np.zeros((0, 8, 3), "uint8"), r"shape \[0, 8, 3\]"),
        (np.zeros(9, "uint8"), r"shape \[9\]"),
    ],
)
def test_a_wrong_kind_is_named(photo, message):
    with pytest.raises(CosaError, match=message) as caught:
        list(sources_of(photo))
    assert not isinstance(caught.value, PhotoError)


def test_a_bad_photo_in_memory_fails_only_when_it_is_read(monkeypatch):
    monkeypatch.setattr(limits, "PHOTO_BYTES", 100_000)
    (closed := opened(png := saved(COLOUR, "PNG"))).close()
    bad = [
        (np.broadcast_to(np.uint8(0), (20_000, 20_000, 3)), "over the limit of 150,000,000 pixels"),
        (Image.new("1", (70_000, 1)), "65,535 along a side"),
        (enormous_png(), "over the limit"),
        (bytes(100_001), "the file is over the limit"),
        (opened(png[:-200]), "damaged photo"),
        (closed, "can't be loaded"),
        (Image.new("RGB", (0, 0)), "can't be loaded"),
    ]
    taken = list(sources_of([photo for photo, _ in bad]))
    for (name, source), (_, message) in zip(taken, bad, strict=True):
        with pytest.raises(PhotoError, match=f"^{name}: .*{message}"):
            read_photo(source)


def test_a_captioner_says_of_each_kind_what_it_says_of_the_file(run, photos, captioned):
    captioner, file = Captioner(run), photos[0].read_bytes()
    kinds = [file, bytearray(file), opened(file), np.asarray(opened(file))]
    *found, bad, other = captioner.caption([*kinds, b"?", photos[1]])
    found += [x for kind in kinds for x in captioner.caption(kind)]
    assert [x.log_prob for x in found] == pytest.approx([captioned[0]["log_prob"]] * 8, abs=1e-4)
    assert bad.error.startswith("<photo 4>: not a photo")
    assert (other.image, other.caption) == (str(photos[1]), captioned[1]["caption"])


@pytest.mark.full
def test_a_photo_in_memory_is_sampled_and_explained(run, photos, tmp_path):
    captioner, file = Captioner(run), photos[0].read_bytes()
    pixels = np.asarray(opened(file))
    assert captioner.sample(pixels, 2) == captioner.sample(file, 2)
    for name, photo in {"array.png": pixels, "file.png": photos[0]}.items():
        save_explanation(captioner.explain(photo), tmp_path / name)
    np.testing.assert_array_equal(*pictures([tmp_path / "array.png", tmp_path / "file.png"]))
