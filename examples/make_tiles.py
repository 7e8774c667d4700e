"""Draws the tiles of the manual's page on images: sound ones, and ones with a chipped corner or a stain.

Usage: python examples/make_tiles.py DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

TILE_SIZE = 96
# The centre and colour of each flaw. It is offset from that centre by up to 4 pixels, and has a radius of 6 to 9.
FLAWS = {"sound": None, "chipped": ((20, 20), (60, 55, 50)), "stained": ((70, 62), (170, 80, 30))}


def draw_tile(kind, rng):
    glaze = rng.uniform(170, 215) + rng.normal(0, 5, 3) + rng.normal(0, 12, (12, 12, 1))
    tile = Image.fromarray(glaze.clip(0, 255).astype(np.uint8)).resize((TILE_SIZE, TILE_SIZE), Image.Resampling.BICUBIC)
    if FLAWS[kind]:
        centre, colour = FLAWS[kind]
        ImageDraw.Draw(tile).circle(tuple(centre + rng.uniform(-4, 4, 2)), rng.uniform(6, 9), colour)
    return tile


def make_tiles(directory, count=40, kinds=FLAWS, seed=0):
    rng = np.random.default_rng(seed)
    for kind in kinds:
        Path(directory, kind).mkdir(parents=True, exist_ok=True)
        for number in range(1, count + 1):
            draw_tile(kind, rng).save(Path(directory, kind, f"{number}.png"))


if __name__ == "__main__":
    make_tiles(sys.argv[1])
