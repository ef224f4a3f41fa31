"""A fitted estimator's networks, and how their answers are combined into one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from .companions import COMPANIONS
from .engine import portable
from .nn.network import TabTranSELU
from .table.encoding import Encoding

MAIN = "main"


@dataclass(frozen=True, kw_only=True)
class NamedNetwork:
    """A trained network under its name: "main", or one of ``COMPANIONS``."""

    name: str
    network: TabTranSELU
    temperature: float

    def inputs(self, encoding: Encoding, numbers: Any, codes: Any) -> tuple[Any, Any]:
        """Its part of the model's two inputs, which may be arrays or tensors."""
        if _reads_generated(self.name):
            return numbers, codes
        return encoding.inputs_without_generated(numbers, codes)


def features_read_by(name: str, encoding: Encoding) -> Encoding:
    """The part of a model's encoding that its network of this name reads."""
    if _reads_generated(name):
        return encoding
    return encoding.without_generated()


def _reads_generated(name: str) -> bool:
    return name == MAIN or COMPANIONS[name].reads_generated


@dataclass(frozen=True)
class Blend:
    """A weighted mean of the networks' answers.

    Attributes
    ----------
    shares : dict
        By a network's name. They are above 0, and sum to 1.
    temperature : float
        A mean of probabilities is too cautious. A temperature below 1 corrects that.
    """

    shares: dict[str, float] = field(default_factory=lambda: {MAIN: 1.0})
    temperature: float = 1.0

    def of(self, answers: Mapping[str, Tensor]) -> Tensor:
        """Blend probabilities or values (..., K), which are given by the network's name."""
        first, *others = [share * answers[name] for name, share in self.shares.items()]
        mean = sum(others, start=first)
        if self.temperature == 1:
            return mean
        return portable.softmax(portable.log(mean) / self.temperature)
