"""Free text, as the leading components of the TF-IDF of its character n-grams.

Nothing is downloaded: the components are fitted to the training rows, and stored with the schema.
"""

import base64
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ..deadline import current_preparation
from ..errors import shown
from .cells import Cells
from .kinds import Kind
from .private import FEWEST_ROWS, pseudonym, with_pseudonyms

_MOST_GRAMS = 8_192
_MOST_FITTED_TEXTS = 10_000
_MOST_CHARACTERS = 2_000  # of each text
_TEXTS_AT_ONCE = 1_000
_TIMED_TEXTS = 200  # under a time limit, a fit to so many shows how many there is time for
_SHARE_OF_TIME = 0.2  # of the time that is left, for one column's fit
_FEWEST_TEXTS_PER_GRAM = 3  # a rarer n-gram may spell out a name or a number
_GRAM_OPTIONS: dict[str, Any] = {"analyzer": "char_wb", "ngram_range": (2, 4), "dtype": np.float32}
_STORED_DTYPE = "<f2"
_WORD_PATTERNS = (
    re.compile(r"[^\W\d_]\S*"),  # between spaces
    re.compile(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])"),  # between signs, as in an address
    re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}"),  # in a script that has no spaces
)


@dataclass(frozen=True)
class Text(Kind):
    """A column of sentences or long names.

    Attributes
    ----------
    grams : tuple of str
        The n-grams that are counted.
    matrix : str
        float16 values in base64, with a column for each n-gram. The first row has the inverse
        document frequencies, and each further row is one component.
    common : tuple of str
        Whole texts that many rows share. They are also given to models as a category.
    hashed : bool
        Whether ``common`` holds the texts' pseudonyms, and not the texts themselves.
    """

    name: ClassVar = "text"
    grams: tuple[str, ...] = field(default=(), repr=False)
    matrix: str = field(default="", repr=False)
    common: tuple[str, ...] = field(default=(), repr=False)
    hashed: bool = True

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        """Whether the column has many distinct values, which are sentences or long names."""
        distinct = len(cells.texts)
        rows = cells.counts[cells.texts.index].sum()
        is_varied = distinct > 100 or (rows >= 20 and distinct > rows / 2)
        if len(cells.sample) == 0 or not is_varied:
            return False
        sample = cells.sample.str[:200]
        mean_words = np.mean([_count_words(text) for text in sample])
        return bool(mean_words >= 3 or (mean_words >= 1.5 and sample.str.len().mean() >= 12))

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        if cells.numeric and self.has_training_summary:
            cells.doubt("has numbers, but had text in training. Check it.", cells.texts)
        return {"": cells.spread(cells.texts)}

    def fitted(self, values: pd.Series, components: int) -> Self:
        """Return a copy with up to this many components, fitted to these texts."""
        rows_by_text = values.value_counts().sort_index()
        if rows_by_text.empty:
            return self
        kind = replace(self, common=_common_pseudonyms(rows_by_text), hashed=True)
        step = len(rows_by_text) // _MOST_FITTED_TEXTS + 1
        texts = rows_by_text.index[::step].str[:_MOST_CHARACTERS]

        preparation = current_preparation()
        _check_time(values.name)
        seconds_before = preparation.deadline.left
        if math.isinf(seconds_before) or len(texts) <= 2 * _TIMED_TEXTS:
            return kind._with_components(texts, components)

        # Under a time limit, the components come from as many texts as there is time for.
        timed_fit = kind._with_components(_evenly_spaced(texts, most=_TIMED_TEXTS), components)
        seconds_left = preparation.deadline.left
        seconds_per_text = max(seconds_before - seconds_left, 1e-6) / _TIMED_TEXTS
        affordable = int(_SHARE_OF_TIME * seconds_left / seconds_per_text)
        if affordable < len(texts):
            preparation.was_hurried = True
        if affordable <= _TIMED_TEXTS:
            return timed_fit
        return kind._with_components(_evenly_spaced(texts, most=affordable), components)

    def _with_components(self, texts: pd.Index, components: int) -> Self:
        from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
        from sklearn.utils.extmath import randomized_svd

        vectorizer = CountVectorizer(**_GRAM_OPTIONS)
        try:
            counts = _gram_counts(texts, vectorizer)
        except ValueError:  # the texts have no words
            return self
        kept = _commonest_grams(counts)
        if len(kept) == 0:
            return self
        weighting = TfidfTransformer(sublinear_tf=True)
        tfidf = weighting.fit_transform(counts[:, kept])
        _, _, basis = randomized_svd(tfidf, min(components, *tfidf.shape), random_state=0)
        matrix = np.vstack([weighting.idf_, basis]).astype(_STORED_DTYPE)
        return replace(
            self,
            grams=tuple(vectorizer.get_feature_names_out()[kept]),
            matrix=base64.b64encode(matrix.tobytes()).decode(),
        )

    @cached_property
    def _columns(self) -> dict[str, int]:
        """Each n-gram's column in ``matrix``."""
        return {gram: column for column, gram in enumerate(self.grams)}

    def features(self, values: pd.Series) -> dict[str, Any]:
        features = self._components(values)
        if self.common:
            features[""] = self._as_common_texts(values)
        return features

    def _as_common_texts(self, values: pd.Series) -> pd.Series:
        common = set(self.common)
        stored_names = {}
        for text in values.dropna().unique():
            name = pseudonym(text) if self.hashed else text
            if name in common:
                stored_names[text] = name
        return with_pseudonyms(values, stored_names)

    def _components(self, values: pd.Series) -> dict[str, Any]:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        if not self.grams:
            return {"text 1": np.full(len(values), np.nan)}
        matrix = np.frombuffer(base64.b64decode(self.matrix), dtype=_STORED_DTYPE)
        matrix = matrix.reshape(-1, len(self.grams))
        idf = matrix[0].astype(float)
        basis = matrix[1:].T.astype(float)

        codes, texts = pd.factorize(values.str[:_MOST_CHARACTERS])
        vectorizer = CountVectorizer(vocabulary=self._columns, **_GRAM_OPTIONS)
        # The extra last row is for the code -1, a gap.
        vectors = np.full((len(texts) + 1, basis.shape[1]), np.nan)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = texts[start : start + _TEXTS_AT_ONCE]
            tfidf = _gram_counts(batch, vectorizer).astype(float)
            tfidf.sort_indices()
            tfidf.data = (1 + np.log(tfidf.data)) * idf[tfidf.indices]
            vectors[start : start + len(batch)] = normalize(tfidf) @ basis
            _check_time(values.name)
        components = vectors[codes].T
        return {f"text {number}": column for number, column in enumerate(components, start=1)}

    def describe(self, values: pd.Series) -> str:
        text = f"free text, {values.nunique():,} values"
        if values.count():
            text += f", such as {shown(values.dropna().iloc[0], most=40)}"
        return text


def _gram_counts(texts: pd.Index, vectorizer: Any) -> sparse.csr_matrix:
    """What ``vectorizer.fit_transform(texts)`` gives, many times as fast.

    No n-gram spans two words, so each distinct word needs to be taken apart only once.
    """
    words_by_text = [text.lower().split() for text in texts]
    word_numbers: dict[str, int] = defaultdict(count().__next__)
    numbers = [word_numbers[word] for word in chain.from_iterable(words_by_text)]
    starts = np.cumsum([0, *map(len, words_by_text)])
    word_counts = sparse.csr_matrix(
        (np.ones(len(numbers), dtype=np.float32), numbers, starts),
        shape=(len(texts), len(word_numbers)),
    )
    word_counts.sum_duplicates()
    if not word_numbers:
        return vectorizer.fit_transform(texts)
    return word_counts @ vectorizer.fit_transform(list(word_numbers))


def _commonest_grams(counts: sparse.csr_matrix) -> np.ndarray:
    """The columns to keep, in their order."""
    texts_by_gram = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = np.flatnonzero(texts_by_gram >= _FEWEST_TEXTS_PER_GRAM)
    totals = np.bincount(counts.indices, weights=counts.data)[shared]
    return np.sort(shared[np.argsort(-totals, kind="stable")[:_MOST_GRAMS]])


def _evenly_spaced(texts: pd.Index, *, most: int) -> pd.Index:
    if len(texts) <= most:
        return texts
    return texts[np.arange(most) * len(texts) // most]


def _check_time(column: Any) -> None:
    current_preparation().check_time(
        f"reading the text in {shown(column)}", advice="leave that column out"
    )


def _count_words(text: str) -> int:
    return max(len(pattern.findall(text)) for pattern in _WORD_PATTERNS)


def _common_pseudonyms(rows_by_text: pd.Series) -> tuple[str, ...]:
    """Return the pseudonyms of the texts that rows share, if those are in half of the rows."""
    shared = rows_by_text[rows_by_text >= FEWEST_ROWS]
    if shared.sum() < rows_by_text.sum() / 2:
        return ()
    return tuple(sorted(pseudonym(text) for text in shared.index))
