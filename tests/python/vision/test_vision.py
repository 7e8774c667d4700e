"""Fitting, explaining and loading, on images with a synthetic flaw."""

import base64
import io
import json
import operator
import re
import shutil

import boxwood
import numpy as np
import pytest
import torch
from boxwood import vision
from boxwood._cli import vision as vision_command
from boxwood.vision._images import read_image
from external_tools import Browser
from PIL import Image
from repository_paths import SAVED_DIRECTORY, SUPPORT_DIRECTORY
from tiles import FLAWS, SMALL_NET_OPTIONS, SmallNet, make_tiles

OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("vision")
    make_tiles(directory / "tiles", 50)
    make_tiles(directory / "new", 8, seed=1)
    return directory


def fit_explainer(directory, name, **options):
    return vision.fit(
        directory / "tiles",
        directory / name,
        test=directory / "new",
        **{"model": SmallNet()} | SMALL_NET_OPTIONS | options,
    )


@pytest.fixture(scope="module")
def explainer(directory):
    return fit_explainer(directory, "compact")


@pytest.fixture(scope="module", params=["compact", "dimlp"])
def method_explainer(request, directory, explainer):
    return (
        explainer
        if request.param == "compact"
        else fit_explainer(directory, "dimlp", method="dimlp", dct=True, pixels=True)
    )


def get_squares(explanation):
    return [square for condition in explanation.to_dict()["conditions"] for square in condition["squares"]]


def overlaps_flaw(box):
    """Flaws reach 13 pixels of 96 from their centres, and the network sees the tiles at half their size."""
    left, top, right, bottom = (2 * edge for edge in box)
    centres = [flaw[0] for flaw in FLAWS.values() if flaw]
    return any(np.hypot(x - np.clip(x, left, right), y - np.clip(y, top, bottom)) < 13 for x, y in centres)


def test_summary_matches_test_image_predictions(method_explainer, directory):
    images = sorted(directory.glob("new/*/*"))
    is_correct = method_explainer.predict(images) == [path.parent.name for path in images]
    assert method_explainer.summary["rule_accuracy"] == pytest.approx(is_correct.mean())
    assert method_explainer.summary["test_pictures"] == 24
    assert is_correct.mean() > 0.9


def test_squares_overlap_flaws(method_explainer, directory):
    boxes = [
        square["box"]
        for path in directory.glob("new/*/[12].png")
        for square in get_squares(method_explainer.explain(path))
    ]
    layers = json.loads((directory / "compact" / "explainer.json").read_text())["layers"]
    all_boxes = [
        (x, y, right, bottom) for layer in layers for y, bottom in layer["rows"] for x, right in layer["columns"]
    ]
    assert np.mean(list(map(overlaps_flaw, all_boxes))) < 0.35
    assert len(boxes) >= 6
    assert np.mean(list(map(overlaps_flaw, boxes))) > 0.8


def compute_cell_value(pixels, condition, square):
    """Computed with PyTorch alone."""
    model = SmallNet()
    with torch.no_grad():
        maps = model.early((torch.tensor(pixels).permute(2, 0, 1)[None] / 255 - 0.7) / 0.3)
        if condition["layer"] == "late":
            maps = model.late(maps.relu() + model.branch(maps.relu()))
        maps = torch.nn.functional.adaptive_avg_pool2d(maps, min(14, maps.shape[-1]))
    row, column = map(int, re.findall(r"\d+", square["cell"]))
    return float(maps[0, condition["map"], row, column])


def test_conditions_hold_and_depend_only_on_their_square(method_explainer, directory):
    rng, checked_count = np.random.default_rng(0), 0
    for path in directory.glob("new/*/3.png"):
        pixels, explanation = read_image(path, (48, 48)), method_explainer.explain(path).to_dict()
        assert explanation["prediction"] == method_explainer.predict([path])[0]
        for condition in explanation["conditions"]:
            assert OPERATORS[condition["op"]](condition["value"], condition["threshold"])
            for square in condition["squares"]:
                compare, (left, top, right, bottom) = OPERATORS[square["op"]], square["box"]
                noisy = rng.integers(0, 256, pixels.shape, np.uint8)
                noisy[top:bottom, left:right] = pixels[top:bottom, left:right]
                assert compute_cell_value(noisy, condition, square) == pytest.approx(square["value"], abs=1e-5)
                assert compare(square["value"], square["threshold"])
                assert square["colour"] == ("green" if square["op"][0] == ">" else "red")
                for kind, expected in [("clearest", True), ("opposite", False)]:
                    name = method_explainer.files[square[kind][0]]
                    value = compute_cell_value(read_image(directory / name, (48, 48)), condition, square)
                    assert name.startswith("tiles/")
                    assert compare(value, square["threshold"]) == expected
                checked_count += 1
    assert checked_count >= 3


def test_fit_builds_dct_and_pixel_rules(directory):
    summary = fit_explainer(directory, "dimlp", method="dimlp", dct=True, pixels=True).summary
    assert min(summary["dct"]["model_accuracy"], summary["pixels"]["model_accuracy"]) > 0.9
    assert re.search(r"early_map\d_cos\d_\d|late_map\d_cos\d_\d", str(boxwood.load(directory / "dimlp/dct/rules.json")))
    assert re.search(r"(red|green|blue)_y\d+", str(boxwood.load(directory / "dimlp/pixels/rule1.json")))


def test_loaded_explainer_matches_original_and_rebuilds_cache(explainer, directory, tmp_path):
    image = directory / "new" / "stained" / "4.png"
    expected = explainer.explain(image).to_dict()
    shutil.copytree(directory / "compact", tmp_path / "moved", ignore=shutil.ignore_patterns("maps", "lower-rules"))
    assert vision.load(tmp_path / "moved", SmallNet()).explain(image, threads=1).to_dict() == expected
    assert str(vision.load(tmp_path / "moved")) == str(explainer)
    with pytest.raises(boxwood.OptionError, match="pass the model again"):
        vision.load(tmp_path / "moved").explain(image)
    with pytest.raises(boxwood.InputError, match="weights are not those"):
        vision.load(tmp_path / "moved", SmallNet(seed=1))


def test_fit_resumes_interrupted_stack(explainer, directory, tmp_path):
    partial_directory = shutil.copytree(directory / "compact", tmp_path / "begun")
    for name in ("explainer.json", "rules.json", "networks/top.json", "networks/7.json"):
        (partial_directory / name).unlink()
    truncated_file = next(partial_directory.glob("maps/*"))
    truncated_file.write_bytes(truncated_file.read_bytes()[:1001])
    original_mtime = (partial_directory / "networks/0.json").stat().st_mtime_ns
    assert fit_explainer(directory, partial_directory).rules.to_dict() == explainer.rules.to_dict()
    assert (partial_directory / "networks/0.json").stat().st_mtime_ns == original_mtime


@pytest.mark.parametrize("name", ["explainer.json", "network.json", "network.npz", "networks/top.json", "pictures.rgb"])
def test_load_reports_corrupt_file(name, explainer, directory, tmp_path):
    damaged = shutil.copytree(directory / "compact", tmp_path / "damaged")
    (damaged / name).write_bytes((damaged / name).read_bytes()[:100])
    with pytest.raises(boxwood.InputError, match=re.escape(name)):
        vision.load(damaged, SmallNet()).explain(directory / "new" / "chipped" / "1.png").to_image()


def test_load_reads_version_1_explainer(tmp_path):
    explainer = vision.load(shutil.copytree(SAVED_DIRECTORY / "explainer-v1", tmp_path / "old"), SmallNet(maps=1))
    images = np.fromfile(tmp_path / "old" / "pictures.rgb", np.uint8).reshape(-1, 16, 16, 3)
    recorded = json.loads((tmp_path / "old" / "explainer.json").read_text())["pictures"]
    chipped = explainer.predict(images) == "chipped"
    assert (chipped[recorded["training"]].sum(), chipped[recorded["test"]].sum()) == (12, 4)  # as its rule states
    assert "covers 4 test rows (66.7%), agreement 100.0%; covers 12 training rows" in str(explainer)
    assert [square["box"] for square in get_squares(explainer.explain_rule(1))] == [[3, 3, 8, 8], [0, 7, 4, 12]]


@pytest.mark.parametrize(("outputs", "channel_count"), [(1, 3), (2, 1)])
def test_fit_uses_predictions_of_model_with_class_scores(outputs, channel_count, tmp_path):
    make_tiles(tmp_path / "tiles", 8, ["chipped", "sound"])
    make_tiles(tmp_path / "new", 12, ["chipped", "sound"], seed=2)
    model = SmallNet(outputs, channels=channel_count).train()
    images = [Image.fromarray(read_image(path, (48, 48))) for path in sorted(tmp_path.glob("new/*/*"))]
    pixels = np.stack([np.atleast_3d(image.convert("L" if channel_count == 1 else "RGB")) for image in images])
    inputs = (torch.tensor(pixels).permute(0, 3, 1, 2) / 255 - 0.7) / 0.3
    with torch.no_grad():
        model.top[2].bias -= model(inputs).mean(0)
        scores = model(inputs)
    predictions = (scores[:, 0] > 0).long() if outputs == 1 else scores.argmax(1)
    summary = fit_explainer(tmp_path, "explainer", model=model, method="dimlp").summary
    assert summary["network_accuracy"] == pytest.approx(np.mean(predictions.numpy() == np.repeat([0, 1], 12)))
    assert model.training


def test_to_image_draws_square_colours(explainer):
    explanation = explainer.explain_rule(1)
    image_colours = {colour for _, colour in explanation.to_image().getcolors(10**6)}
    expected_colours = {square["colour"] for square in get_squares(explanation)}
    assert expected_colours == {
        name for name, rgb in [("green", (0, 200, 83)), ("red", (255, 31, 31))] if rgb in image_colours
    }
    assert expected_colours


def test_html_escapes_names_and_embeds_only_patches(explainer, directory, tmp_path):
    name = "<img src=x onerror=alert(1)><!--.png"
    explanation = explainer.explain(shutil.copy(directory / "new" / "chipped" / "5.png", tmp_path / name))
    explanation.save(tmp_path / "page.html")
    squares = get_squares(explanation)
    embedded = re.findall(r"base64,([\w+/=]+)", (tmp_path / "page.html").read_text())
    sizes = [Image.open(io.BytesIO(base64.b64decode(image))).size for image in embedded]
    assert sizes.count((48, 48)) == 2 < len(sizes)
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(tmp_path / "page.html")
        assert browser.evaluate("document.querySelector('h1').textContent").startswith(name + ": chipped")
        boxes = "[...document.querySelectorAll('#images rect:not(.edge)')].map(r => [r.getBBox().x, r.getBBox().y])"
        assert browser.evaluate(boxes) == [square["box"][:2] for square in squares]
        patches = sum(len(square["clearest"] + square["opposite"]) for square in squares)
        assert browser.evaluate("[...document.images].filter(image => image.naturalWidth).length") == patches
    finally:
        browser.close()


def test_cli_matches_python_api(explainer, directory, tmp_path, capsys):
    model = f"{SUPPORT_DIRECTORY / 'tiles.py'}:SmallNet"

    def run_command(*arguments, status=0):
        assert vision_command.run(list(map(str, arguments))) == status
        return capsys.readouterr()

    options = ["--layers", "early,late", "--size", 48, "--mean", 0.7, "--std", 0.3, "--test", directory / "new"]
    fit_output = run_command(
        "fit", directory / "tiles", "-o", tmp_path / "own", "--model", model, "--map-side", 14, "--threads", 1, *options
    )
    assert fit_output.out == f"{explainer}\n"
    image = directory / "new" / "sound" / "6.png"
    explain_output = run_command(
        "explain", tmp_path / "own", "--model", model, image, "--json", "-o", tmp_path / "why.PNG"
    )
    assert json.loads(explain_output.out) == explainer.explain(image).to_dict()
    assert Image.open(tmp_path / "why.PNG").format == "PNG"
    assert run_command("explain", tmp_path / "own", "--rule", 1).out == f"{explainer.explain_rule(1)}\n"
    assert "there is no rule 99" in run_command("explain", tmp_path / "own", "--rule", 99, status=2).err
    assert ".png or .html" in run_command("explain", tmp_path / "own", image, "-o", "why.pdf", status=2).err
