"""The recipe's tokens against a plain oracle: one value at a time, as docs/recipe.md describes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from tabtranselu.nn.tokens import ViewTokens
from tabtranselu.recipes import PLUS
from tabtranselu.table.encoding import Encoding

BINS, SHRINKAGE = (2, 8), 20


def plain_token(layer, member, column, value, train, encoding):
    """Counts, means and curves come from the training values, not from the layer's buffers."""
    position, own = encoding.names.index(column), encoding.columns[encoding.names.index(column)]
    first = sum(len(other.values) + 2 for other in encoding.columns[:position])
    seen = train[column].isna().sum() if pd.isna(value) else (train[column] == value).sum()
    code = 1 if pd.isna(value) else 2 + own.values.index(value) if value in own.values else 0
    trust = seen / (seen + SHRINKAGE) if code else 0
    numeric = own in encoding.numbers
    if numeric and code > 1:
        trust *= max(0, 1 - 3 / own.roughness) if own.roughness else 0
    token = trust * layer.table[member, first + code]
    if numeric:
        value = train[column].median() if pd.isna(value) else value
        z = (value - train[column].mean()) / train[column].std(ddof=0)
        token = token + z / np.sqrt(1 + z**2 / 9) * layer.slopes[member, 0, position]
        quantile = np.interp(value, own.knots, own.ranks)
        start = position * sum(bins + 1 for bins in BINS)
        for bins in BINS:
            for knot in range(bins + 1):
                hat = max(0, 1 - abs(quantile * bins - knot)) * (bins / BINS[0]) ** -1.25
                token = token + hat * layer.curves[member, start + knot]
            start += bins + 1
        waves = (layer.frequencies, layer.phases, layer.amplitudes)
        frequency, phase, amplitude = (part[member, 0, position] for part in waves)
        token = token + amplitude * torch.cos(np.pi * quantile * frequency + phase)
    return token * layer.gate[member, 0, position]


def test_views_equal_the_plain_ones(agree):
    random = np.random.default_rng(100)
    train = pd.DataFrame(
        {
            "smooth": np.where(random.random(400) < 0.1, np.nan, random.lognormal(size=400)),
            "jumpy": random.integers(0, 12, 400).astype(float),
            "kind": pd.Categorical(
                random.choice(["a", "b", "rare", None], 400, p=[0.5, 0.3, 0.02, 0.18])
            ),
        }
    )
    encoding = Encoding.fit(train, (train["jumpy"] % 2).to_numpy(int))
    assert encoding.numbers[1].roughness > 3
    recipe = replace(PLUS, members=2, bins=BINS, shrinkage=SHRINKAGE)
    layer = ViewTokens(recipe, encoding).eval()
    torch.manual_seed(0)
    for parameter in layer.parameters():
        parameter.data.normal_()
    rows = pd.DataFrame(
        {
            "smooth": [0.7, np.nan, -5, 1e3],
            "jumpy": [3, 0, 4.5, 11],
            "kind": pd.Categorical(["a", None, "rare", "never seen"]),
        }
    )
    numbers, codes = map(torch.from_numpy, encoding.apply(rows, ("standard", "quantile")))
    ours = layer(numbers.expand(2, -1, -1, -1), codes.long().expand(2, -1, -1))
    plain = [
        plain_token(layer, member, column, rows[column][row], train, encoding)
        for member in range(2)
        for row in rows.index
        for column in rows
    ]
    agree(ours, torch.stack(plain).view(ours.shape), list(layer.parameters()))
