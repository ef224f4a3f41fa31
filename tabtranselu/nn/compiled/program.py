"""Describe a network to the C code, as a list of layers that read the modules' own weights.

Shapes: M members, B rows, F features, K outputs.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ... import hardware
from ..kernels import native
from ..layers import CrossAttention, FeedForward, Residual, SelfAttention
from ..network import TabTranSELU
from ..parts import Dense
from ..tokens import SinusoidTokens
from .structures import NONE, Activation, Kind, Program, Table

_CHANNELS, _TOKENS = 9, 10  # in a layer's row


def _dropped(module: nn.Module) -> int:
    return getattr(getattr(module, "dropout", None), "dropped", 0)


class Compiled:
    """Follows ``TabTranSELU.unaided``. It is valid while the network keeps its tensors."""

    def __init__(self, network: TabTranSELU) -> None:
        self.members, self.layers = network.members, list[list[int]]()
        self.parameters: list[tuple[nn.Parameter, Tensor]] = []  # each with its (M, ...) part
        values, constants = self._values(network)
        x = tokens = self._tokens(network, values, constants)
        if network.encoder:
            x = self._feed_forward(network.feed_forward, self._attend(network.self_attention, x))
        if decoder := network.decoder:
            x = self._attend(
                decoder.cross_attention, self._attend(decoder.self_attention, tokens), x
            )
            x = self._feed_forward(decoder.feed_forward, x)
        width, count = self.layers[x][_CHANNELS], self.layers[x][_TOKENS]
        flat = network.pooling == "flatten"
        self.features = width * count if flat else width
        features = self._add(Kind.FLATTEN if flat else Kind.MEAN, [x], [], self.features, 1)
        outputs = self._heads(network, features)
        self.outputs = len(outputs), self.layers[-1][_CHANNELS]
        self.program = Program(
            layers=torch.tensor(self.layers),
            parameters=torch.tensor([_described(part) for _, part in self.parameters]),
            outputs=torch.tensor(outputs),
            n_layers=len(self.layers),
            n_parameters=len(self.parameters),
            n_outputs=len(outputs),
            features=features,
            members=self.members,
            blocks=4 if width <= 16 else 1,  # as many as leave a pass in the cache
            **constants,
        )

    def check(self, codes: Tensor) -> None:
        """A damaged saved model could give codes beyond its embeddings, which C would read."""
        entries = codes.numpy().max(0, initial=0) + self.program.held["first"].numpy()
        if (highest := entries[self.embedded].max(initial=0)) >= self.entries:
            raise IndexError(f"The embedding table has {self.entries} rows; got {highest}.")

    def run(
        self, numbers: Tensor, codes: Tensor, index: Tensor, features: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The rows ``index`` (M, B) -> (M, B, F), empty unless asked for, and (M, B, heads, K)."""
        found = torch.empty(*index.shape, self.features * features, dtype=torch.float32)
        outputs = found.new_empty(*index.shape, *self.outputs)
        wanted = outputs, found if features else None
        table = Table.of(numbers, codes, index)
        native.call("run_rows", self.program, table, *wanted, hardware.threads())
        return found, outputs

    def _add(
        self,
        kind: Kind,
        inputs: Sequence[int],
        parameters: Sequence[Any],
        channels: int = 0,
        tokens: int = 0,
        activation: Activation = Activation.LINEAR,
        heads: int = 0,
        dropped: int = 0,
        copy: int = 0,
    ) -> int:
        """Gives the layer's number. Its output has its input's shape unless told otherwise."""
        numbers = [NONE] * 6
        for place, own in enumerate(parameters):
            if own is not None:
                numbers[place] = len(self.parameters)
                parts = own.detach().contiguous().unflatten(0, (self.members, -1))
                self.parameters.append((own, parts[:, copy] if kind == Kind.DENSE else parts))
        channels = channels or self.layers[inputs[0]][_CHANNELS]
        tokens = tokens or self.layers[inputs[0]][_TOKENS]
        sources = [*inputs, NONE, NONE][:2]
        self.layers.append([kind, *sources, *numbers, channels, tokens, activation, heads, dropped])
        return len(self.layers) - 1

    def _values(self, network: TabTranSELU) -> tuple[int, dict[str, Any]]:
        values, numeric = network.values, network.values.numeric
        if isinstance(values, SinusoidTokens):
            kind, scalings, parameters = Kind.SINUSOIDS, 1, [values.table]
            first = nn.functional.pad(values.first.long(), (numeric, 0))
            constants = {"divisors": values.divisors, "cosines": values.waves != "sine"}
        else:
            kind, scalings, first = Kind.VIEWS, 2, values.first
            parameters = [values.table, values.curves, values.slopes]
            if values.periodic:
                parameters += [values.frequencies, values.phases, values.amplitudes]
            parameters = parameters if numeric else parameters[:1]
            names = "trust", "bins", "curve_first", "curve_gain"
            constants = {name: getattr(values, name) for name in names}
            constants["resolutions"] = len(values.bins)
        self.entries = values.table.shape[1]
        self.embedded = slice(numeric if kind == Kind.SINUSOIDS else 0, None)  # of the columns
        constants |= {"first": first, "columns": len(first), "numeric": numeric}
        numbers = [self._add(Kind.NUMBERS, [], [], scalings, numeric)] if numeric else []
        layer = self._add(kind, numbers, parameters, values.table.shape[-1], len(first))
        return layer, constants | {"noise": values.noise}

    def _tokens(self, network: TabTranSELU, values: int, constants: dict[str, Any]) -> int:
        tokens = constants["columns"]
        constants |= {"own_tokens": tokens, "category_gain": network.embedding_gain}
        if grouping := getattr(network, "grouping", None):
            tokens = grouping.own + grouping.shared
            constants |= {"places": grouping.places(), "own_tokens": grouping.own}
            constants["shared_gain"] = grouping.gain
        parameters = [getattr(network.values, "gate", None), network.column_names]
        return self._add(Kind.PLACE, [values], parameters, 0, tokens, dropped=_dropped(network))

    def _dense(self, layer: Dense | Any, *inputs: int, **options: Any) -> int:
        parameters = [layer.weight, layer.bias]
        return self._add(Kind.DENSE, inputs, parameters, layer.bias.shape[1], **options)

    def _residual(self, layer: Residual, update: int, x: int) -> int:
        activation = Activation.LINEAR if layer.norm else Activation.SELU
        x = self._dense(layer.project, update, x, activation=activation, dropped=_dropped(layer))
        if layer.norm:
            return self._add(Kind.NORMALISE, [x], [layer.norm.weight, layer.norm.bias])
        return x

    def _attend(self, layer: SelfAttention | CrossAttention, x: int, memory: int = NONE) -> int:
        if isinstance(layer, SelfAttention):
            packed = [self._dense(layer.query_key_value, x)] * 2
        else:
            packed = [self._dense(layer.query, x), self._dense(layer.key_value, memory)]
        inner = layer.out.project.weight.shape[1]
        read = self._add(Kind.ATTEND, packed, [], inner, heads=layer.heads, dropped=_dropped(layer))
        return self._residual(layer.out, read, x)

    def _feed_forward(self, layer: FeedForward, x: int) -> int:
        activation = Activation.RELU if layer.relu else Activation.SELU
        return self._residual(layer.out, self._dense(layer.expand, x, activation=activation), x)

    def _heads(self, network: TabTranSELU, features: int) -> list[int]:
        *hidden, last = network.head.layers
        outputs, options = [], {"activation": Activation.RELU, "dropped": _dropped(network.head)}
        for copy in range(len(last.get_parameter("bias")) // self.members):
            x = features
            for layer in hidden:
                x = self._dense(layer, x, copy=copy, **options)
            outputs.append(self._dense(last, x, copy=copy))
        return outputs


def _described(part: Tensor) -> list[int]:
    columns = part.shape[-1]
    return [part.data_ptr(), part.stride(0), part.numel() // len(part) // columns, columns]
