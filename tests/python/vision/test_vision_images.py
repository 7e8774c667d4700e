"""Reading image files and image directories."""

import shutil
import subprocess
import sys

import boxwood
import numpy as np
import pytest
from boxwood import vision
from boxwood.vision._image_directory import index_images
from boxwood.vision._images import read_image
from PIL import Image
from tiles import SMALL_NET_OPTIONS, SmallNet, make_tiles

COLOURED = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
GREY = COLOURED[..., 0]


def save_and_read(tmp_path, image, name="image.png", **options):
    image.save(tmp_path / name, **options)
    return read_image(tmp_path / name, (6, 9))


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif", "a.ppm", "a.webp"])
def test_read_image_supports_formats(name, tmp_path):
    assert np.array_equal(save_and_read(tmp_path, Image.fromarray(COLOURED), name, lossless=True), COLOURED)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("pixels", [GREY, GREY.astype(np.uint16) * 257], ids=["8 bits", "16 bits"])
def test_read_image_converts_greyscale(pixels, name, tmp_path):
    assert np.array_equal(save_and_read(tmp_path, Image.fromarray(pixels), name), np.dstack([GREY] * 3))


def test_read_image_makes_transparency_white(tmp_path):
    opaque = GREY > 127
    expected = np.where(opaque[..., None], COLOURED, 255)
    assert np.array_equal(
        save_and_read(tmp_path, Image.fromarray(np.dstack([COLOURED, opaque * np.uint8(255)]))), expected
    )
    palette = Image.fromarray(opaque.astype(np.uint8)).convert("P")
    palette.putpalette([0, 0, 0, 9, 8, 7])
    assert np.array_equal(save_and_read(tmp_path, palette, transparency=0), np.where(opaque[..., None], (9, 8, 7), 255))


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, 1), (3, 2), (8, 3)])
def test_read_image_applies_exif_rotation(orientation, turns, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert np.array_equal(save_and_read(tmp_path, Image.fromarray(np.rot90(COLOURED, turns)), exif=exif), COLOURED)


def test_read_image_resizes_without_cropping():
    halves = np.zeros((50, 400, 3), np.uint8)
    halves[:, 300:] = 255
    assert (read_image(halves, (8, 8))[..., 0] > 127).tolist() == [[False] * 6 + [True] * 2] * 8


@pytest.fixture
def tiles(tmp_path):
    make_tiles(tmp_path / "tiles", 8, ["sound", "chipped"])
    return tmp_path / "tiles"


def fit_explainer(tiles, **options):
    return vision.fit(
        tiles, tiles.with_name("explainer"), **{"model": SmallNet(), "method": "dimlp"} | SMALL_NET_OPTIONS | options
    )


@pytest.mark.parametrize("corrupt", [lambda content: b"", lambda content: b"<html>", lambda content: content[:200]])
def test_fit_reports_unreadable_image(corrupt, tiles):
    (tiles / "sound" / "bad.png").write_bytes(corrupt((tiles / "sound" / "1.png").read_bytes()))
    with pytest.raises(boxwood.InputError, match=r"cannot read the image .*sound/bad\.png.*or remove it"):
        fit_explainer(tiles)
    (tiles / "sound" / "bad.png").unlink()
    assert len(fit_explainer(tiles).files) == 16


def test_fit_rejects_empty_and_tiny_classes(tiles):
    (tiles / "cracked").mkdir()
    (tiles / "cracked" / "notes.txt").write_text("none yet")
    with pytest.raises(boxwood.InputError, match="the class 'cracked' is empty"):
        fit_explainer(tiles)
    shutil.copy(tiles / "sound" / "1.png", tiles / "cracked")
    with pytest.raises(boxwood.InputError, match="the class 'cracked' has 1 image, and needs at least 5"):
        fit_explainer(tiles)
    with pytest.raises(boxwood.InputError, match="has no subdirectories"):
        fit_explainer(tiles / "sound")
    with pytest.raises(boxwood.InputError, match="No such file"):
        fit_explainer(tiles / "absent")


def test_listing_skips_non_images_and_duplicates(tiles, caplog):
    clean = index_images(tiles, None)
    for name in (".DS_Store", "sound/._1.png", "sound/Thumbs.db", "sound/labels.csv", "__MACOSX/sound/1.png"):
        (tiles / name).parent.mkdir(parents=True, exist_ok=True)
        (tiles / name).write_text("x")
    shutil.copy(tiles / "sound" / "1.png", tiles / "sound" / "copy of 1.PNG")
    (tiles / "sound" / "loop").symlink_to(tiles / "sound")
    assert index_images(tiles, None) == clean
    assert "labels.csv' is skipped" in caplog.text
    assert "copy of 1.PNG' is skipped" in caplog.text


def test_listing_keeps_train_and_test_disjoint(tmp_path):
    make_tiles(tmp_path / "Train", 6, ["sound", "chipped"])
    make_tiles(tmp_path / "test", 2, ["sound"], seed=1)
    shutil.copy(tmp_path / "Train" / "sound" / "5.png", tmp_path / "test" / "sound")
    (tmp_path / "test" / "sound").rename(tmp_path / "test" / "Sound")
    listing = index_images(tmp_path, None)
    assert (listing.classes, listing.test_count) == (["chipped", "sound"], 2)
    assert listing.labels == [0] * 6 + [1] * 8
    (tmp_path / "test" / "Sound").rename(tmp_path / "test" / "whole")
    with pytest.raises(boxwood.InputError, match="whole' is not a class of the training images"):
        index_images(tmp_path, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": None}, "name the layers to read; .* are early, branch, late"),
        ({"layers": "erly"}, "'erly' gives no feature maps"),
        ({"layers": "act"}, "'act' runs 2 times"),
        ({"size": 1}, "the model fails on images of 1 by 1"),
        ({"size": 10**6}, "size is 1000000; expected"),
        ({"std": 0}, r"std is 0\.0; expected"),
        ({"max_rules": 3}, "does not support max_rules"),
        ({"method": "paths"}, "expected 'compact' or 'dimlp'"),
        ({"model": "model.pt"}, "FILE.py:NAME"),
        ({"model": None, "layers": None}, "at least 92"),
    ],
)
def test_fit_rejects_invalid_options_before_writing(options, message, tiles):
    with pytest.raises(boxwood.Error, match=message):
        fit_explainer(tiles, **options)
    assert not tiles.with_name("explainer").exists()


def test_fit_does_not_overwrite_other_directory_or_fit(tiles):
    with pytest.raises(boxwood.InputError, match="exists and is not an explainer"):
        vision.fit(tiles, tiles, model=SmallNet(), **SMALL_NET_OPTIONS)
    fit_explainer(tiles)
    with pytest.raises(boxwood.InputError, match="another fit, which differs in its weights, seed"):
        fit_explainer(tiles, model=SmallNet(seed=1), seed=1)


def test_missing_extra_error_gives_install_command():
    script = "import sys; sys.modules['torch'] = None; from boxwood.__main__ import main; sys.exit(main())"
    completed = subprocess.run([sys.executable, "-c", script, "vision", "explain", "x"], capture_output=True, text=True)
    assert completed.returncode == 2
    assert "pip install '.[vision]'" in completed.stderr
