"""A finished graph, ready to run. Shapes: M members, B rows, F features, K outputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import hardware
from . import library, structures
from .graph import Graph, Node, Weights

# The rows in a pass: few enough for it to stay in the cache. They set the order of the sums in a
# gradient, so they must not depend on the processor.
_NARROW_TOKEN = 16
_PASS_ROWS_IF_NARROW = 64
_PASS_ROWS_IF_WIDE = 16


class Outputs(NamedTuple):
    features: Tensor  # (M, B, F): what the heads read. F is 0 unless they were asked for.
    heads: Tensor  # (M, B, heads, K)


class Program:
    """A network in the C's terms. It is valid for as long as the network keeps its tensors.

    Parameters
    ----------
    graph : Graph
    features : Node
        What the heads read, as one token.
    heads : list of Node
        Each head's outputs, as one token.
    width : int
        The width of a token in the network's Transformer.
    """

    def __init__(self, graph: Graph, *, features: Node, heads: Sequence[Node], width: int) -> None:
        self.graph = graph
        self.n_features = features.channels
        self.output_shape = (len(heads), heads[0].channels)
        pass_rows = _PASS_ROWS_IF_WIDE
        if width <= _NARROW_TOKEN:
            pass_rows = _PASS_ROWS_IF_NARROW
        parameters = [_described(weights) for weights in graph.weights]
        self.structure = structures.Program(
            layers=structures.array_of(structures.Layer, graph.layers),
            n_layers=len(graph.layers),
            parameters=structures.array_of(structures.Parameter, parameters),
            n_parameters=len(parameters),
            heads=torch.tensor([head.number for head in heads]),
            n_heads=len(heads),
            features=features.number,
            members=graph.members,
            pass_rows=pass_rows,
            whole_batch=graph.has_batch_norm,
        )

    def check_codes(self, codes: Tensor) -> None:
        """A damaged saved model could give codes beyond its embeddings, which the C would read."""
        highest_codes = codes.numpy().max(0, initial=0)
        for lookup in self.graph.lookups:
            highest = (highest_codes[lookup.first_column :] + lookup.starts.numpy()).max()
            if highest >= lookup.entries:
                raise IndexError(f"The embedding table has {lookup.entries} rows; got {highest}.")

    def run(
        self, numbers: Tensor, codes: Tensor, index: Tensor, *, features: bool = False
    ) -> Outputs:
        """Predict the rows at ``index`` (M, B), without noise or dropout."""
        heads = torch.empty(*index.shape, *self.output_shape, dtype=torch.float32)
        kept = None
        if features:
            kept = heads.new_empty(*index.shape, self.n_features)
        rows = listed_rows(numbers, codes, index)
        library.call("predict", self.structure, rows, heads, kept, hardware.threads())
        if kept is None:
            kept = heads.new_empty(*index.shape, 0)
        return Outputs(kept, heads)


def listed_rows(numbers: Tensor, codes: Tensor, index: Tensor) -> Any:
    """The C's ``Rows``: an encoded table, and each member's list of rows in it."""
    return structures.Rows(
        numbers=numbers.float().contiguous(),
        codes=codes.to(torch.int16).contiguous(),
        columns=codes.shape[1],
        index=index.long().contiguous(),
        length=index.shape[1],
    )


def _described(weights: Weights) -> Any:
    return structures.Parameter(
        values=weights.address_in(weights.parameter),
        member_stride=weights.copies * weights.rows * weights.columns,
        rows=weights.rows,
        columns=weights.columns,
        is_multiplied=weights.is_multiplied,
    )
