"""Renders an explanation as one image, with the layout of its HTML page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from boxwood.vision._images import Pixels

_WIDTH, _MARGIN, _GAP = 1200, 28, 20
_LARGE_SIDE, _SMALL_SIDE, _PATCH_SIDE, _LABEL_WIDTH = 420, 280, 60, 190
_TEXT_COLOUR, _MUTED_COLOUR, _WARNING_COLOUR, _LINE_COLOUR = "#1c2420", "#5b665f", "#9a3412", "#d5dbd7"
_COLOURS = {"green": "#00c853", "red": "#ff1f1f"}
_HEAT_RAMP = np.array([(0, 0, 4), (87, 16, 110), (188, 55, 84), (249, 142, 9), (252, 255, 164)])

Entry = Mapping[str, Any]


def format_patch_name(image_index: int, square: Entry) -> str:
    return "-".join(map(str, (image_index, *square["box"])))


def overlay_heatmap(pixels: Pixels, heat: NDArray[np.float32]) -> Image.Image:
    steps = np.linspace(0, 1, len(_HEAT_RAMP))
    colours = np.stack([np.interp(heat, steps, ramp) for ramp in _HEAT_RAMP.T], -1).astype(np.uint8)
    return Image.blend(Image.fromarray(pixels).convert("L").convert("RGB"), Image.fromarray(colours), 0.6)


def _resize_to_fit(image: Image.Image, side: int) -> Image.Image:
    scale = side / max(image.size)
    # At high magnification, interpolation would suggest detail that the patch does not have.
    resampling = Image.Resampling.NEAREST if scale >= 4 else Image.Resampling.BICUBIC
    return image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))), resampling)


def _draw_outline(draw: ImageDraw.ImageDraw, box: Sequence[float], colour: str) -> None:
    """Red is dashed as well, for readers with red-green colour blindness."""
    left, top, right, bottom = map(round, box)
    draw.rectangle((left - 1, top - 1, right, bottom), outline="#202020", width=4)
    draw.rectangle((left, top, right - 1, bottom - 1), outline=_COLOURS[colour], width=2)
    if colour == "red":
        for x in range(left + 7, right - 5, 10):
            for y in (top, bottom - 2):
                draw.rectangle((x, y, x + 2, y + 1), fill="#202020")
        for y in range(top + 7, bottom - 5, 10):
            for x in (left, right - 2):
                draw.rectangle((x, y, x + 1, y + 2), fill="#202020")


def _draw_squares(image: Image.Image, side: int, squares: Sequence[Entry], numbered: bool) -> Image.Image:
    resized = _resize_to_fit(image, side)
    draw, scale = ImageDraw.Draw(resized), resized.width / image.width
    boxes = [[edge * scale for edge in square["box"]] for square in squares]
    for square, box in zip(squares, boxes, strict=True):
        _draw_outline(draw, box, square["colour"])
    for number, (left, top, right, _) in enumerate(boxes if numbered else [], 1):
        x = left + 5 if right - left > 26 else right + 3 if right + 16 < resized.width else left - 14
        position = x, min(top + 2, resized.height - 16)
        draw.text(position, str(number), "white", ImageFont.load_default(13), stroke_width=2, stroke_fill="black")
    return resized


class _Canvas:
    """Records drawing operations and replays them once the final height is known."""

    def __init__(self) -> None:
        self._steps: list[Callable[[Image.Image], object]] = []

    def add_text(self, x: int, y: int, text: str, size: int, colour: str, width: int = _WIDTH - 2 * _MARGIN) -> int:
        """Add wrapped text, and return the y coordinate below it."""
        font, lines = ImageFont.load_default(size), [""]
        for word in text.split():
            if lines[-1] and font.getlength(lines[-1] + word) > width:
                lines.append("")
            lines[-1] += word + " "
        self._steps.append(lambda output: ImageDraw.Draw(output).text((x, y), "\n".join(lines), colour, font))
        return y + len(lines) * (size + 4) + 4

    def add_image(self, x: int, y: int, image: Image.Image) -> int:
        self._steps.append(lambda output: output.paste(image, (x, y)))
        return y + image.height + 4

    def render(self, height: int) -> Image.Image:
        output = Image.new("RGB", (_WIDTH, height), "white")
        for step in self._steps:
            step(output)
        return output


def _draw_condition(canvas: _Canvas, y: int, condition: Entry, images: Mapping[str, Image.Image]) -> int:
    y = canvas.add_image(_MARGIN, y, Image.new("RGB", (_WIDTH - 2 * _MARGIN, 1), _LINE_COLOUR)) + 8
    y = canvas.add_text(_MARGIN, y, condition["text"], 19, _TEXT_COLOUR)
    y = canvas.add_text(_MARGIN, y, f"{condition['source']} {condition['note']}", 14, _MUTED_COLOUR) + 4
    if not (squares := condition["squares"]):
        return y
    image = images["picture" if condition["example"] is None else str(condition["example"])]
    bottom = canvas.add_image(_MARGIN, y, _draw_squares(image, _SMALL_SIDE, squares, numbered=True))
    label = _MARGIN + _SMALL_SIDE + _GAP
    columns = {"clearest": label + _LABEL_WIDTH, "opposite": label + _LABEL_WIDTH + 5 * (_PATCH_SIDE + 3) + _GAP}
    canvas.add_text(label, y, "Lower rule", 13, _MUTED_COLOUR)
    canvas.add_text(columns["clearest"], y, "Training patches that meet it most clearly", 13, _MUTED_COLOUR)
    y = canvas.add_text(columns["opposite"], y, "Those that fail it most clearly", 13, _MUTED_COLOUR)
    for number, square in enumerate(squares, 1):
        canvas.add_image(label, y, Image.new("RGB", (5, _PATCH_SIDE), _COLOURS[square["colour"]]))
        below = canvas.add_text(label + 12, y + 6, f"{number}. {square['text']}", 14, _TEXT_COLOUR, _LABEL_WIDTH - 16)
        canvas.add_text(label + 12, below - 2, square["place"], 12, _MUTED_COLOUR)
        for kind, x in columns.items():
            for index, image_index in enumerate(square[kind]):
                canvas.add_image(
                    x + index * (_PATCH_SIDE + 3),
                    y,
                    _resize_to_fit(images[format_patch_name(image_index, square)], _PATCH_SIDE),
                )
        y += _PATCH_SIDE + 6
    return max(y, bottom)


def render_explanation(explanation: Entry, images: Mapping[str, Image.Image]) -> Image.Image:
    canvas = _Canvas()
    y = canvas.add_text(_MARGIN, _MARGIN, explanation["headline"], 28, _TEXT_COLOUR) + 4
    y = canvas.add_text(_MARGIN, y, explanation["text"], 17, _TEXT_COLOUR)
    y = canvas.add_text(_MARGIN, y, explanation["note"], 14, _MUTED_COLOUR)
    for warning in explanation["cautions"]:
        y = canvas.add_text(_MARGIN, y, f"Warning: {warning}", 16, _WARNING_COLOUR)
    if "picture" in images:
        squares = [square for condition in explanation["conditions"] for square in condition["squares"]]
        right = _MARGIN + _LARGE_SIDE + _GAP
        canvas.add_image(_MARGIN, y + 8, _draw_squares(images["picture"], _LARGE_SIDE, squares, numbered=False))
        y = canvas.add_image(right, y + 8, _resize_to_fit(images["heat"], _LARGE_SIDE))
        canvas.add_text(_MARGIN, y, explanation["captions"][0], 14, _MUTED_COLOUR)
        y = canvas.add_text(right, y, explanation["captions"][1], 14, _MUTED_COLOUR, _WIDTH - right - _MARGIN)
    y = canvas.add_text(_MARGIN, y + 8, explanation["legend"], 15, _TEXT_COLOUR)
    for condition in explanation["conditions"]:
        y = _draw_condition(canvas, y + 10, condition, images)
    return canvas.render(canvas.add_text(_MARGIN, y + 12, explanation["scope"], 14, _MUTED_COLOUR) + _MARGIN)
