"""TabTransformer (Huang et al. 2020): attention over the categories; numbers join at the MLP.

The paper built it in TensorFlow and gives no settings, so the defaults are those of the Keras
example of this model. The torch modules define it. On a CPU the engine runs them, by the same rule
as for our own network. Shapes are those of ``neural.py``.
"""

from itertools import groupby
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import hardware
from .. import parameters as rules
from ..engine import admission, definitions, library, portable
from ..engine.graph import Graph, Node, require
from ..engine.program import Program
from ..engine.trainer import Adam, Trainer, Treatment
from ..errors import InputError
from ..nn.parts import Dense, Dropout, LayerNorm, attend, embedding, first_rows, lookup
from ..nn.randomness import new_seed
from ..recipes import Scaling
from ..table.encoding import Encoding
from .neural import AdamWSteps, Batch, NeuralClassifier, NeuralRegressor, NeuralRival, RivalSteps

_WORK_PER_RUN = 2**31  # weights times rows, between two looks at the clock: about 0.4 s


class Block(nn.Module):
    """One Transformer layer. (1, B, C, D) -> (1, B, C, D)

    With ``keras``, every head has the full width, and dropout acts on the attention's weights.
    Otherwise the heads share the width, and dropout acts on their output, which is faster.
    """

    def __init__(self, width: int, *, heads: int, dropout: float, keras: bool) -> None:
        super().__init__()
        self.heads = heads
        self.keras = keras
        inner = width
        if keras:
            inner = heads * width
        self.query_key_value = Dense(1, width, inner, parts=3)
        self.project = Dense(1, inner, width)
        self.feed_forward = Dense(1, width, width)
        self.first_norm = LayerNorm(1, width)
        self.second_norm = LayerNorm(1, width)
        self.feed_forward_norm = LayerNorm(1, width)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.query_key_value(x).chunk(3, -1)
        if self.keras:
            attended = attend(query, key, value, heads=self.heads, dropout=self.dropout)
        else:
            attended = self.dropout(attend(query, key, value, heads=self.heads))
        x = self.first_norm(x + self.project(attended))
        update = functional.gelu(self.feed_forward(self.feed_forward_norm(x)))
        return self.second_norm(x + self.dropout(update))


class TabTransformer(nn.Module):
    """Numbers (1, B, N, 1) and codes (1, B, N + C) -> (1, B, K)"""

    first: Tensor  # each categorical column's first entry in the table

    def __init__(
        self,
        encoding: Encoding,
        outputs: int,
        *,
        width: int,
        blocks: int,
        heads: int,
        dropout: float,
        keras: bool,
    ) -> None:
        super().__init__()
        self.numeric = len(encoding.numbers)
        sizes = [len(column.counts) for column in encoding.categories]
        self.register_buffer("first", first_rows(sizes), persistent=False)
        self.table = embedding(1, max(sum(sizes), 1), width)
        self.blocks = nn.Sequential(
            *(Block(width, heads=heads, dropout=dropout, keras=keras) for _ in range(blocks))
        )
        self.number_norm: nn.Module = nn.Identity()
        if self.numeric > 2:  # of fewer numbers, it would leave only which is the larger
            self.number_norm = nn.LayerNorm(self.numeric)
        size = self.numeric + len(sizes) * width
        self.first_norm = nn.BatchNorm1d(size)
        self.first_layer = Dense(1, size, 2 * size)
        self.second_norm = nn.BatchNorm1d(2 * size)
        self.second_layer = Dense(1, 2 * size, size)
        self.out = Dense(1, size, outputs)
        self.dropout = Dropout(dropout)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        features = [self.number_norm(numbers[0, :, :, 0])]  # (B, N)
        if len(self.first):
            tokens = lookup(self.table, codes[..., self.numeric :] + self.first)
            features.append(self.blocks(tokens)[0].flatten(1))  # (B, C * D)
        x = self.first_norm(torch.cat(features, 1))
        x = self.dropout(functional.selu(self.first_layer(x[None])))
        x = self.second_norm(x[0])
        x = self.dropout(functional.selu(self.second_layer(x[None])))
        return self.out(x)


def _lower_block(graph: Graph, block: Any, x: Node) -> Node:
    """``Block.forward`` in the engine's terms."""
    packed = graph.dense(block.query_key_value, x)
    if block.keras:
        attended = graph.attention(packed, packed, heads=block.heads, dropout=block.dropout)
    else:
        attended = graph.dropout(block.dropout, graph.attention(packed, packed, heads=block.heads))
    x = graph.norm(block.first_norm, graph.dense(block.project, attended, plus=x))
    update = graph.dense(block.feed_forward, graph.norm(block.feed_forward_norm, x))
    update = graph.activation("gelu", update)
    return graph.norm(block.second_norm, graph.dropout(block.dropout, update, plus=x))


def _lower(network: TabTransformer, numbers: Tensor, codes: Tensor) -> Program:
    """``TabTransformer.forward`` in the engine's terms."""
    require(numbers.shape[1:] == (network.numeric, 1))
    graph = Graph(1, numbers, codes)
    parts = []
    if network.numeric:
        parts.append(graph.norm(network.number_norm, graph.flatten([graph.numbers()])))
    if len(network.first):
        tokens = graph.embedding(network.table, network.first)
        for block in network.blocks:
            tokens = _lower_block(graph, block, tokens)
        parts.append(tokens)
    features = graph.flatten(parts)
    x = graph.dense(network.first_layer, graph.norm(network.first_norm, features))
    x = graph.dropout(network.dropout, graph.activation("selu", x))
    x = graph.dense(network.second_layer, graph.norm(network.second_norm, x))
    x = graph.dropout(network.dropout, graph.activation("selu", x))
    outputs = graph.dense(network.out, x)
    return Program(graph, features=features, heads=[outputs], width=network.table.shape[-1])


TABTRANSFORMER = admission.Lowering(
    lower=_lower,
    reference=lambda network, numbers, codes: network(numbers, codes)[:, :, None],
    modules=(TabTransformer, Block, Dense, LayerNorm, Dropout),
    may_go_unused=("table", "blocks."),  # on a table without categories
)


class CompiledSteps(RivalSteps):
    """``AdamWSteps`` in the engine, which draws its own dropout."""

    def __init__(self, rival: NeuralRival, network: nn.Module, train: Batch) -> None:
        treatments: dict[Tensor, Treatment] = {
            parameter: Treatment(decay=rival.weight_decay_of(name))
            for name, parameter in network.named_parameters()
        }
        self.trainer = Trainer(
            TABTRANSFORMER.lower(network, train.numbers, train.codes),
            treatments,
            adam=Adam(beta1=rival.betas[0], beta2=rival.betas[1], epsilon=rival.epsilon),
            seed=new_seed(),
        )
        self.train = train
        self.runtime = library.runtime(compiled=True)
        weight_count = sum(parameter.numel() for parameter in treatments)
        self.batches_per_run = max(_WORK_PER_RUN // weight_count // rival.batch_size, 1)

    def take(self, batches: list[Tensor], learning_rate: float) -> float:
        summed_loss = 0.0
        for batch_size, group in groupby(batches, key=len):  # an epoch's last batch differs
            equal_batches = list(group)
            summed_loss += self.trainer.train(
                self.train,
                torch.cat(equal_batches)[None],
                batch_size=batch_size,
                rates=[learning_rate] * len(equal_batches),
            )
        return summed_loss


def torch_definition(estimator_class: type[NeuralRival] = NeuralRival) -> dict[str, Any]:
    """The methods that ``CompiledSteps`` stands in for, by name."""
    return definitions.methods_of(AdamWSteps) | {"NeuralRival._loss": estimator_class._loss}


class _TabTransformerEstimator(NeuralRival):
    RULES: ClassVar = NeuralRival.RULES | {
        "width": rules.whole(1),
        "blocks": rules.whole(1),
        "heads": rules.whole(1),
        "keras_attention": rules.FLAG,
        "scaling": rules.one_of("none", "standard", "quantile"),
    }
    epsilon = 1e-7  # Keras's

    def __init__(
        self,
        *,
        width: int = 16,
        blocks: int = 3,
        heads: int = 4,
        dropout: float = 0.2,
        keras_attention: bool = False,
        scaling: Scaling = "none",
        epochs: int = 15,
        batch_size: int = 265,
        learning_rate: float = 1e-3,
        weight_decay: float = 1e-4,
        column_types: Any = None,
        time_limit: float | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.width = width
        self.blocks = blocks
        self.heads = heads
        self.dropout = dropout
        self.keras_attention = keras_attention
        self.scaling = scaling
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.column_types = column_types
        self.time_limit = time_limit
        self.device = device
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        if self.width % self.heads and not self.keras_attention:
            raise InputError(f"heads must divide width {self.width}; got {self.heads}.")

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return (self.scaling,)

    def _build_network(self, train: Batch) -> nn.Module:
        return TabTransformer(
            self.encoding_,
            self.n_outputs_,
            width=self.width,
            blocks=self.blocks,
            heads=self.heads,
            dropout=self.dropout,
            keras=self.keras_attention,
        )

    def _make_steps(self, network: nn.Module, train: Batch) -> RivalSteps:
        with hardware.threads_for_engine(when=train.codes.is_cpu):
            program = admission.admit(network, TABTRANSFORMER, train.numbers, train.codes)
        can_be_compiled = (
            program is not None
            and not self.gradient_clip
            and admission.admits_training(network, torch_definition(type(self)))
        )
        if can_be_compiled:
            return CompiledSteps(self, network, train)
        steps = super()._make_steps(network, train)
        steps.runtime = library.runtime(compiled=False)
        return steps

    def _predict_encoded(self, network: nn.Module, numbers: Tensor, codes: Tensor) -> Tensor:
        program = admission.admit(network, TABTRANSFORMER, numbers, codes)
        if program is None:
            return super()._predict_encoded(network, numbers, codes)
        all_rows = torch.arange(len(codes))[None]
        return self._average_heads(program.run(numbers, codes, all_rows).heads[0].double())


class TabTransformerClassifier(NeuralClassifier, _TabTransformerEstimator):
    """TabTransformer for classification.

    Parameters
    ----------
    width, blocks, heads : int
        The size of a token, and the numbers of layers and of attention heads.
    dropout : float
        The share of units that is dropped in training.
    keras_attention : bool
        Whether each head has the full width, as in Keras. Otherwise the heads share it.
    scaling : "none", "standard" or "quantile"
        How the numbers are scaled.
    epochs, batch_size : int
        It trains for all of these epochs, unless ``fit`` gets ``X_val``.
    learning_rate, weight_decay : float
        AdamW's settings.
    time_limit, column_types, device, random_state
        As in ``TabTranSELUClassifier``.
    """

    def _average_heads(self, outputs: Tensor) -> Tensor:
        return portable.mean(portable.softmax(outputs), 1)


class TabTransformerRegressor(NeuralRegressor, _TabTransformerEstimator):
    """TabTransformer for regression, with the parameters of ``TabTransformerClassifier``."""
