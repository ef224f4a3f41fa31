"""Free text, as the leading components of its weighted character n-grams. Nothing is downloaded."""

import base64
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..errors import shown
from .cells import Cells
from .kinds import Kind
from .private import FEWEST_ROWS, pseudonym, with_pseudonyms

_MOST_GRAMS, _MOST_FITTED, _MOST_CHARACTERS, _AT_ONCE = 8_192, 10_000, 2_000, 5_000
_FEWEST_TEXTS = 3  # that must share an n-gram. A rarer one may spell out a name or a number
_GRAMS: dict[str, Any] = {"analyzer": "char_wb", "ngram_range": (2, 4), "dtype": np.float32}
_WORDS = (
    re.compile(r"[^\W\d_]\S*"),  # between spaces
    re.compile(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])"),  # between signs, as in an address
    re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}"),  # in a script that has no spaces
)


@dataclass(frozen=True)
class Text(Kind):
    name: ClassVar = "text"
    grams: tuple[str, ...] = field(default=(), repr=False)
    # float16 in base64, a column for each n-gram: its weight, then its share in each component.
    matrix: str = field(default="", repr=False)
    common: tuple[str, ...] = field(default=(), repr=False)  # whole texts, as a category
    hashed: bool = False  # whether ``common`` holds their pseudonyms

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        """Sentences, or long names with many distinct values."""
        distinct, rows = len(cells.texts), cells.counts[cells.texts.index].sum()
        if not (len(cells.sample) and (distinct > 100 or (rows >= 20 and distinct > rows / 2))):
            return False
        sample = cells.sample.str[:200]
        words = np.mean([max(len(word.findall(text)) for word in _WORDS) for text in sample])
        return bool(words >= 3 or (words >= 1.5 and sample.str.len().mean() >= 12))

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        if cells.numeric and self.missing is not None:
            cells.doubt("has numbers, but had text in training. Check it.", cells.texts)
        return {"": cells.spread(cells.texts)}

    def fitted(self, values: pd.Series, components: int) -> Self:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.utils.extmath import randomized_svd

        counts = values.value_counts().sort_index()
        if counts.empty:
            return self
        texts = counts.index[:: len(counts) // _MOST_FITTED + 1].str[:_MOST_CHARACTERS]
        common = counts[counts >= FEWEST_ROWS]
        whole_texts = common.index if common.sum() >= counts.sum() / 2 else ()
        kind = replace(self, common=tuple(sorted(map(pseudonym, whole_texts))), hashed=True)
        counter = TfidfVectorizer(
            max_features=_MOST_GRAMS, min_df=_FEWEST_TEXTS, sublinear_tf=True, **_GRAMS
        )
        try:
            weighted = counter.fit_transform(texts)
        except ValueError:  # the texts share no n-gram
            return kind
        basis = randomized_svd(weighted, min(components, *weighted.shape), random_state=0)[2]
        matrix = np.vstack([counter.idf_, basis]).astype("<f2")
        return replace(
            kind,
            grams=tuple(counter.get_feature_names_out()),
            matrix=base64.b64encode(matrix.tobytes()).decode(),
        )

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {gram: column for column, gram in enumerate(self.grams)}

    def features(self, values: pd.Series) -> dict[str, Any]:
        found = self._components(values)
        if self.common:
            common = set(self.common)
            stored_names = {}
            for text in values.dropna().unique():
                name = pseudonym(text) if self.hashed else text
                if name in common:
                    stored_names[text] = name
            found[""] = with_pseudonyms(values, stored_names)
        return found

    def _components(self, values: pd.Series) -> dict[str, Any]:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        if not self.grams:
            return {"text 1": np.full(len(values), np.nan)}
        matrix = np.frombuffer(base64.b64decode(self.matrix), "<f2").reshape(-1, len(self.grams))
        weights, basis = matrix[0].astype(float), matrix[1:].T.astype(float)
        codes, distinct = pd.factorize(values.str[:_MOST_CHARACTERS])
        counter = CountVectorizer(vocabulary=self._columns, **_GRAMS)
        vectors = np.full((len(distinct) + 1, basis.shape[1]), np.nan)  # the last for a gap
        for start in range(0, len(distinct), _AT_ONCE):
            counts = counter.transform(distinct[start : start + _AT_ONCE]).astype(float)
            counts.data = (1 + np.log(counts.data)) * weights[counts.indices]
            vectors[start : start + counts.shape[0]] = normalize(counts) @ basis
        return {f"text {i}": vector for i, vector in enumerate(vectors[codes].T, 1)}

    def describe(self, values: pd.Series) -> str:
        example = f", such as {shown(values.dropna().iloc[0], 40)}" if values.count() else ""
        return f"free text, {values.nunique():,} values{example}"
