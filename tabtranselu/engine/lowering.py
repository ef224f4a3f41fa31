"""TabTranSELU in the engine's terms. Each function follows the ``forward`` of one module of nn/.

An edited module runs in torch. To give it the engine's speed, make the same change here, and run
``python scripts/engine_definitions.py``.
"""

import torch
from torch import Tensor

from ..nn import parts
from ..nn.grouping import Grouping
from ..nn.layers import CrossAttention, FeedForward, Residual, SelfAttention
from ..nn.memory import Memory
from ..nn.network import Decoder, Head, TabTranSELU
from ..nn.tokens import SinusoidTokens, ViewTokens
from . import structures
from .admission import Lowering
from .graph import Graph, Node, Weights, check_tensor, dropped_by, require
from .program import Program


def lower(network: TabTranSELU, numbers: Tensor, codes: Tensor) -> Program:
    """``TabTranSELU.unaided``, for rows that are shaped as these."""
    graph = Graph(network.members, numbers, codes)
    tokens = _tokens(graph, network)
    x = tokens
    if network.encoder:
        x = _self_attention(graph, network.self_attention, x)
        x = _feed_forward(graph, network.feed_forward, x)
    if network.decoder is not None:
        x = _decoder(graph, network.decoder, tokens, x)
    if network.pooling == "flatten":  # noqa: SIM108
        features = graph.flatten([x])
    else:
        features = graph.mean_of_tokens(x)
    heads = _head(graph, network.head, features)
    return Program(graph, features=features, heads=heads, width=tokens.channels)


def _tokens(graph: Graph, network: TabTranSELU) -> Node:
    require(network.values.numeric == graph.numbers_shape[0])
    gate = None
    if isinstance(network.values, SinusoidTokens):
        values = _sinusoid_tokens(graph, network.values)
    else:
        values = _view_tokens(graph, network.values)
        gate = Weights(network.values.gate, 1, values.tokens)
    names = None
    if network.column_names is not None:
        names = Weights(network.column_names, values.tokens, values.channels)

    token_count = values.tokens
    sharing = {}
    grouping = network.grouping
    if grouping is not None:
        token_count = grouping.unshared + grouping.shared
        places = grouping.places().contiguous()
        check_tensor(places, size=graph.members * values.tokens, dtype=torch.int64)
        sharing = {
            "places": places,
            "first_shared": grouping.unshared,
            "shared_gain": grouping.gain,
        }
    settings = structures.PlacementSettings(
        numeric=network.values.numeric, embedding_gain=network.embedding_gain, **sharing
    )
    tokens = graph.add(
        "placement", [values], weights=[gate, names], settings=settings, tokens=token_count
    )
    return graph.dropout(network.dropout, tokens)


def _sinusoid_tokens(graph: Graph, module: SinusoidTokens) -> Node:
    tokens = []
    if module.numeric:
        numbers = graph.numbers(noise=module.noise)
        require(numbers.channels == 1)
        width = len(module.divisors)
        check_tensor(module.divisors, size=width)
        settings = structures.SinusoidSettings(
            divisors=module.divisors, cosines=module.waves != "sine"
        )
        tokens.append(graph.add("sinusoids", [numbers], settings=settings, channels=width))
    if len(module.first):
        tokens.append(graph.embedding(module.table, module.first))
    return graph.join_tokens(tokens)


def _view_tokens(graph: Graph, module: ViewTokens) -> Node:
    tokens = graph.embedding(module.table, module.first, trust=module.trust)
    if not module.numeric:
        return tokens
    numbers = graph.numbers(noise=module.noise)
    require(numbers.channels == 2 and numbers.tokens <= tokens.tokens)
    resolutions = len(module.bins)
    check_tensor(module.bins, size=resolutions)
    check_tensor(module.curve_gain, size=resolutions)
    check_tensor(module.curve_first, size=module.numeric * resolutions, dtype=torch.int64)
    knots = module.numeric * sum(int(bins) + 1 for bins in module.bins.tolist())
    per_column = [module.slopes]
    if module.periodic:
        per_column += [module.frequencies, module.phases, module.amplitudes]
    weights = [Weights(module.curves, knots, tokens.channels)]
    weights += [Weights(parameter, module.numeric, tokens.channels) for parameter in per_column]
    settings = structures.ViewSettings(
        resolutions=resolutions,
        bins=module.bins,
        gains=module.curve_gain,
        starts=module.curve_first,
    )
    return graph.add("views", [tokens, numbers], weights=weights, settings=settings)


def _residual(graph: Graph, module: Residual, update: Node, x: Node) -> Node:
    if dropped_by(module.dropout):
        x = graph.dropout(module.dropout, graph.dense(module.project, update), plus=x)
    else:
        x = graph.dense(module.project, update, plus=x)
    if module.norm is None:
        return graph.activation("selu", x)
    return graph.norm(module.norm, x)


def _self_attention(graph: Graph, module: SelfAttention, x: Node) -> Node:
    packed = graph.dense(module.query_key_value, x)
    update = graph.attention(packed, packed, heads=module.heads, dropout=module.dropout)
    return _residual(graph, module.out, update, x)


def _cross_attention(graph: Graph, module: CrossAttention, x: Node, encoded: Node) -> Node:
    query = graph.dense(module.query, x)
    key_value = graph.dense(module.key_value, encoded)
    update = graph.attention(query, key_value, heads=module.heads, dropout=module.dropout)
    return _residual(graph, module.out, update, x)


def _feed_forward(graph: Graph, module: FeedForward, x: Node) -> Node:
    hidden = graph.dense(module.expand, x)
    if module.relu is None:
        hidden = graph.activation("selu", hidden)
    else:
        require(type(module.relu) is torch.nn.ReLU)
        hidden = graph.activation("relu", hidden)
    return _residual(graph, module.out, hidden, x)


def _decoder(graph: Graph, module: Decoder, tokens: Node, encoded: Node) -> Node:
    x = _self_attention(graph, module.self_attention, tokens)
    x = _cross_attention(graph, module.cross_attention, x, encoded)
    return _feed_forward(graph, module.feed_forward, x)


def _head(graph: Graph, module: Head, features: Node) -> list[Node]:
    *hidden_layers, last = module.layers
    copies = len(last.get_parameter("bias")) // graph.members
    outputs = []
    for copy in range(copies):
        x = features
        for layer in hidden_layers:
            x = graph.dense(layer, x, copy=copy, copies=copies)
            x = graph.dropout(module.dropout, graph.activation("relu", x))
        outputs.append(graph.dense(last, x, copy=copy, copies=copies))
    return outputs


TABTRANSELU = Lowering(
    lower=lower,
    reference=lambda network, numbers, codes: network.unaided(numbers, codes),
    modules=(
        TabTranSELU,
        SinusoidTokens,
        ViewTokens,
        Grouping,
        SelfAttention,
        CrossAttention,
        FeedForward,
        Residual,
        Decoder,
        Head,
        Memory,  # it runs in torch, but for the search for neighbours
        parts.Dense,
        parts.LayerNorm,
        parts.Dropout,
    ),
    # A table may have no numbers or no categories, but the tokens keep their weights for both.
    may_go_unused=("values.",),
)
