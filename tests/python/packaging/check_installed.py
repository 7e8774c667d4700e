"""Checks an installed boxwood with no dependency but its own. The wheel builds and scripts/check-install run it."""

from importlib import metadata, resources

import boxwood
import numpy as np

assert boxwood.__version__ == metadata.version("boxwood")
assert resources.files("boxwood").joinpath("py.typed").is_file()
X = np.random.default_rng(0).integers(0, 10, (500, 3))
rules = boxwood.extract(lambda rows: rows[:, 1] > 6, X)
assert np.array_equal(rules.predict(X), X[:, 1] > 6), rules
