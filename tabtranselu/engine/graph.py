"""Describe a network to the C, a layer at a time. The layers read the modules' own weights.

A ``Graph`` has a method for each operation that any network may use. It checks the sizes of what it
is given, since the C does not.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from ..nn import parts
from . import library, structures
from .structures import MOST_PARAMETERS, NONE


class UnsupportedError(Exception):
    """The engine cannot compute what these modules do. The message says why."""


class Node(NamedTuple):
    """A layer's output: for each row, ``tokens`` vectors of ``channels`` values."""

    number: int
    tokens: int
    channels: int


class Weights(NamedTuple):
    """The part of a parameter that a layer reads: a matrix (rows, columns) for each member.

    A parameter may hold several ``copies`` for each member, of which this is number ``copy``.
    """

    parameter: Tensor
    rows: int
    columns: int
    copy: int = 0
    copies: int = 1
    is_multiplied: bool = False

    def address_in(self, tensor: Tensor) -> int:
        """Where member 0's matrix starts, in the parameter or in a tensor that is shaped as it."""
        return tensor.data_ptr() + self.copy * self.rows * self.columns * tensor.element_size()


class Lookup(NamedTuple):
    """The columns of codes that are looked up in one table, and where each one's entries start."""

    first_column: int
    starts: Tensor
    entries: int


class Graph:
    """The layers of one member of a network, for rows of a given shape.

    Parameters
    ----------
    members : int
    numbers, codes : Tensor
        Encoded rows, (N, numeric columns, scalings) and (N, T). Only their shapes are read.
    """

    def __init__(self, members: int, numbers: Tensor, codes: Tensor) -> None:
        self.members = members
        self.numbers_shape = numbers.shape[1:]
        self.columns = codes.shape[1]
        self.layers: list[Any] = []
        self.weights: list[Weights] = []
        self.lookups: list[Lookup] = []
        self.has_batch_norm = False

    def add(
        self,
        operation: str,
        inputs: Sequence[Node | None],
        *,
        weights: Sequence[Weights | None] = (),
        settings: Any = None,
        tokens: int | None = None,
        channels: int | None = None,
    ) -> Node:
        """Add a layer. Its output has its first input's shape, unless another is given."""
        given = [node for node in inputs if node is not None]
        output = Node(
            number=len(self.layers),
            tokens=tokens or given[0].tokens,
            channels=channels or given[0].channels,
        )
        layer = structures.Layer(
            operation=library.operation(operation),
            inputs=_padded([node.number for node in given], length=2),
            parameters=_padded([self._place(part) for part in weights], length=MOST_PARAMETERS),
            tokens=output.tokens,
            channels=output.channels,
            settings=settings,
        )
        self.layers.append(layer)
        return output

    def _place(self, weights: Weights | None) -> int:
        if weights is None:
            return NONE
        check_tensor(
            weights.parameter, size=self.members * weights.copies * weights.rows * weights.columns
        )
        self.weights.append(weights)
        return len(self.weights) - 1

    def numbers(self, *, noise: float = 0.0) -> Node:
        """A token for each numeric column, with a channel for each scaling."""
        columns, scalings = self.numbers_shape
        settings = structures.NumberSettings(noise=noise)
        return self.add("numbers", [], settings=settings, tokens=columns, channels=scalings)

    def embedding(self, table: Tensor, starts: Tensor, *, trust: Tensor | None = None) -> Node:
        """Look up the last ``len(starts)`` columns of codes in ``table`` (M, entries, D)."""
        _, entries, width = table.shape
        lookup = Lookup(self.columns - len(starts), starts=starts, entries=entries)
        require(lookup.first_column >= 0)
        check_tensor(starts, size=len(starts), dtype=torch.int64)
        if trust is not None:
            check_tensor(trust, size=entries)
        self.lookups.append(lookup)
        return self.add(
            "embedding",
            [],
            weights=[Weights(table, entries, width)],
            settings=structures.EmbeddingSettings(
                first_column=lookup.first_column, starts=starts, trust=trust
            ),
            tokens=len(starts),
            channels=width,
        )

    def dense(
        self, layer: Any, x: Node, *, plus: Node | None = None, copy: int = 0, copies: int = 1
    ) -> Node:
        """``layer(x) + plus``. A layer of a head holds several copies for each member."""
        require(type(layer) is parts.Dense)
        bias = layer.bias
        outputs = bias.shape[-1]
        require(plus is None or (plus.tokens, plus.channels) == (x.tokens, outputs))
        weights = [
            Weights(layer.weight, x.channels, outputs, copy, copies, is_multiplied=True),
            Weights(bias, 1, outputs, copy, copies),
        ]
        return self.add("dense", [x, plus], weights=weights, channels=outputs)

    def activation(self, name: Literal["selu", "relu", "gelu"], x: Node) -> Node:
        """It works in place, so no other layer may read ``x``."""
        return self.add(name, [x])

    def dropout(self, layer: Any, x: Node, *, plus: Node | None = None) -> Node:
        """``layer(x) + plus``."""
        dropped = dropped_by(layer)
        if not dropped and plus is None:
            return x
        require(plus is None or (plus.tokens, plus.channels) == (x.tokens, x.channels))
        settings = structures.DropoutSettings(dropped=dropped)
        return self.add("dropout", [x, plus], settings=settings)

    def attention(self, query: Node, key_value: Node, *, heads: int, dropout: Any = None) -> Node:
        """``parts.attend`` on the first channels of one node, and on the last of the other.

        Pass the same node twice if it holds all three parts. No other layer may read them.
        """
        width = query.channels
        if query is key_value:
            width //= 3
            require(query.channels == 3 * width)
        else:
            require((key_value.tokens, key_value.channels) == (query.tokens, 2 * width))
        require(heads > 0 and width % heads == 0)
        settings = structures.AttentionSettings(heads=heads, dropped=dropped_by(dropout))
        return self.add("attention", [query, key_value], settings=settings, channels=width)

    def norm(self, layer: Any, x: Node) -> Node:
        """Layer norm, ours or torch's; torch's batch norm; or an ``Identity``."""
        if type(layer) is nn.Identity:
            return x
        if type(layer) is nn.BatchNorm1d:
            operation = "batch_norm"
            settings = self._batch_norm_settings(layer, x)
        else:
            require(type(layer) in (parts.LayerNorm, nn.LayerNorm))
            operation = "layer_norm"
            settings = structures.LayerNormSettings(epsilon=layer.eps)
        weights = [Weights(layer.weight, 1, x.channels), Weights(layer.bias, 1, x.channels)]
        return self.add(operation, [x], weights=weights, settings=settings)

    def _batch_norm_settings(self, layer: Any, x: Node) -> Any:
        require(self.members == 1 and x.tokens == 1)
        require(layer.track_running_stats and layer.momentum is not None)
        check_tensor(layer.running_mean, size=x.channels)
        check_tensor(layer.running_var, size=x.channels)
        check_tensor(layer.num_batches_tracked, size=1, dtype=torch.int64)
        self.has_batch_norm = True
        return structures.BatchNormSettings(
            epsilon=layer.eps,
            momentum=layer.momentum,
            running_mean=layer.running_mean,
            running_variance=layer.running_var,
            batches_tracked=layer.num_batches_tracked,
        )

    def join_tokens(self, nodes: Sequence[Node]) -> Node:
        """The tokens of one or two nodes, in order."""
        if len(nodes) == 1:
            return nodes[0]
        require(nodes[0].channels == nodes[1].channels)
        return self.add("join", nodes, tokens=sum(node.tokens for node in nodes))

    def flatten(self, nodes: Sequence[Node]) -> Node:
        """All the values of one or two nodes, as one token."""
        channels = sum(node.tokens * node.channels for node in nodes)
        return self.add("join", nodes, tokens=1, channels=channels)

    def mean_of_tokens(self, x: Node) -> Node:
        return self.add("mean_of_tokens", [x], tokens=1)


def require(condition: object) -> None:
    if not condition:
        raise UnsupportedError("its modules are not arranged as the engine expects")


def check_tensor(tensor: Tensor | None, *, size: int, dtype: torch.dtype = torch.float32) -> None:
    """Refuse a tensor unless the C may read ``size`` values from its address."""
    require(
        tensor is not None
        and tensor.is_cpu
        and tensor.dtype == dtype
        and tensor.numel() == size
        and tensor.is_contiguous()
    )


def dropped_by(dropout: Any) -> int:
    """How many of every 2^16 elements this module drops."""
    if dropout is None:
        return 0
    require(type(dropout) is parts.Dropout)
    return dropout.dropped


def _padded(numbers: list[int], *, length: int) -> tuple[int, ...]:
    return (*numbers, *[NONE] * (length - len(numbers)))
