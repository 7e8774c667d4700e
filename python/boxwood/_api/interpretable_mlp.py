"""Trees as the interpretable multilayer perceptron of Bologna (2021)."""

from typing import Any

from boxwood import _core
from boxwood._api.model import Model, import_model


class InterpretableMlp(Model):
    """A tree, a forest or boosted trees as a network of three layers, with the same outputs.

    It accepts any `import_model` source. It is for inspection: the trees predict faster, and can be saved.

    Attributes:
        step_units: One per split, with `feature` (an index), `threshold` or `low_levels`, and `missing_is_high`.
        and_units: One sigmoid per path, with the `steps` that it reads, their `weights`, its `bias`, and its
            `coefficients` for the outputs from `first_output` on.
        output_biases: One per output. The ensemble's link, such as the logistic function, follows the outputs.
    """

    def __init__(self, trees: Any) -> None:
        self._trees = model = import_model(trees)
        network = _core.InterpretableMlp(model._core)
        super().__init__(network, model._classes)
        self.step_units: list[_core.StepUnit] = network.step_units
        self.and_units: list[_core.AndUnit] = network.and_units
        self.output_biases: list[float] = network.output_biases

    def _adapt_to_input(self, X: Any) -> Model:
        trees = self._trees._adapt_to_input(X)
        return self if trees is self._trees else InterpretableMlp(trees)

    def __reduce__(self) -> tuple[Any, ...]:
        return InterpretableMlp, (self._trees,)
