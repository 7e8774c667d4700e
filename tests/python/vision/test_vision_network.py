"""Receptive fields, Grad-CAM and the paper's CNN, each against a reference implementation."""

import json

import boxwood
import numpy as np
import pytest
import torch
from boxwood import vision
from boxwood.vision import _paper_cnn, _receptive_fields
from boxwood.vision._network import Network
from boxwood.vision._workers import start_workers
from tiles import SmallNet, make_tiles
from torch import nn


def compute_receptive_fields(network, size):
    """For each layer, the spans of its rows and those of its columns."""
    with start_workers(None) as workers:
        return list(
            zip(*(_receptive_fields._compute_spans(network, size, axis, workers) for axis in (2, 3)), strict=True)
        )


def make_paper_network(size, seed=0):
    return Network(_paper_cnn.build(2, size, seed), _paper_cnn.LAYERS, [0], [1], 56)


def test_paper_cnn_has_published_size_and_receptive_fields():
    assert sum(weights.numel() for weights in make_paper_network((224, 224)).model.parameters()) == 141_090
    sides_and_strides = [(8, 4), (20, 8), (44, 16), (92, 32)]
    actual = compute_receptive_fields(make_paper_network((128, 96)), (128, 96))
    for (side, stride), spans in zip(sides_and_strides, actual, strict=True):
        assert spans == tuple(
            [(start, start + side) for start in range(0, end - side + 1, stride)] for end in (128, 96)
        )


@pytest.mark.parametrize("map_side", [100, 4])
def test_cell_depends_only_on_receptive_field(map_side):
    size, rng = (30, 22), np.random.default_rng(map_side)
    network = Network(SmallNet(), ["early", "branch", "late"], [0.5], [0.3], map_side)
    pixels = rng.integers(0, 256, (16, *size, 3), np.uint8)
    before = network.compute_feature_maps(network.to_inputs(pixels))

    def changes_cell(layer, row, column, mask):
        perturbed = np.where(mask[..., None], rng.integers(0, 256, pixels.shape, np.uint8), pixels)
        after = network.compute_feature_maps(network.to_inputs(perturbed))
        return not torch.equal(after[layer][..., row, column], before[layer][..., row, column])

    for layer, (rows, columns) in enumerate(compute_receptive_fields(network, size)):
        for row, column in [(0, 0), (len(rows) - 1, 1), (2, len(columns) - 1), (2, 2)]:
            (top, bottom), (left, right) = rows[row], columns[column]
            outside = np.ones(size, bool)
            outside[top:bottom, left:right] = False
            assert not changes_cell(layer, row, column, outside)
            for edge in (np.s_[top, :], np.s_[bottom - 1, :], np.s_[:, left], np.s_[:, right - 1]):
                line = np.zeros(size, bool)
                line[edge] = True
                assert changes_cell(layer, row, column, line)


def test_fast_gradient_matches_autograd():
    model = _paper_cnn.build(3, (100, 94), seed=1)
    images = torch.rand(3, 100, 94, 3, generator=torch.Generator().manual_seed(0)).permute(0, 3, 1, 2)
    fast_gradients, reference_gradients = (
        torch.autograd.grad(model(inputs).square().sum(), list(model.parameters()))
        for inputs in (images, images.clone().requires_grad_())
    )
    for actual, expected in zip(fast_gradients, reference_gradients, strict=True):
        torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-6)


def test_grad_cam_matches_formula():
    nonzero_count = 0
    for seed in range(4):
        network = make_paper_network((160, 160), seed)
        image = np.random.default_rng(seed).integers(0, 256, (10, 10, 3), np.uint8).repeat(16, 0).repeat(16, 1)
        prediction, heat = network.predict_with_heatmap(image)
        model = network.model
        maps = model.level4[:2](model[:3](torch.tensor(image).permute(2, 0, 1)[None] / 255))
        maps.retain_grad()
        scores = model.dense(model.level4[2](maps))[0]
        scores.max().backward()
        cam = torch.einsum("k,kyx->yx", maps.grad[0].mean((1, 2)), maps[0]).relu().detach()
        expected = nn.functional.interpolate(cam[None, None] / max(cam.max(), 1e-30), (160, 160), mode="bilinear")
        assert prediction == scores.argmax()
        np.testing.assert_allclose(heat, expected[0, 0], atol=1e-4)
        nonzero_count += heat.max() > 0.5
    assert nonzero_count


def test_resumed_training_is_identical_for_any_thread_count(tmp_path, monkeypatch):
    make_tiles(tmp_path / "tiles", 12, ["sound", "chipped"])
    monkeypatch.setattr(_paper_cnn, "_MAX_EPOCH_COUNT", 4)
    options = {"size": 92, "layers": "level3", "map_side": 2, "method": "dimlp"}
    vision.fit(tmp_path / "tiles", tmp_path / "whole", threads=1, **options)

    save, saved = _paper_cnn._TrainingState.save, []

    def save_and_stop(training, path):
        save(training, path)
        saved.append(len(training.losses))
        if saved[-1] == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(_paper_cnn._TrainingState, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        vision.fit(tmp_path / "tiles", tmp_path / "parts", threads=3, **options)
    with pytest.raises(boxwood.InputError, match="not finished"):
        vision.load(tmp_path / "parts")
    vision.fit(tmp_path / "tiles", tmp_path / "parts", threads=3, **options)
    assert saved == [1, 2, 3, 4]
    for name in ("explainer.json", "networks/top.json"):
        assert json.loads((tmp_path / "parts" / name).read_text()) == json.loads(
            (tmp_path / "whole" / name).read_text()
        )
