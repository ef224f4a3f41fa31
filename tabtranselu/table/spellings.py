"""Decide whether categories that differ only in letter case are one category.

Paris and PARIS are one city. AA, Aa and aa are three genotypes, and mW is not MW.
"""

import re
import unicodedata
from collections import Counter, defaultdict

from .frames import fold

_ANSWERS = {"yes", "no", "y", "n", "true", "false", "male", "female"}  # case never matters here
# A spelling is no slip if it has this share of its word's rows, or this many rows.
_COMMON_SHARE = 0.1
_COMMON_ROWS = 20


def cased(text: str) -> str:
    """The text without extra spaces or a final full stop. Unlike ``fold``, this keeps its case."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).split())
    if spaced == ".":
        return spaced
    return spaced.removesuffix(".")


def merged(rows: Counter[str]) -> set[str]:
    """The spellings that are replaced by a commoner one, given how many rows have each text.

    >>> merged(Counter({"Paris": 30, "PARIS": 4, "AA": 10, "aa": 10}))
    {'PARIS'}
    """
    replaced = set()
    for word, spellings in _spellings_by_word(rows).items():
        keeps_case = _is_symbol(word, spellings) and _has_several_common_cases(spellings)
        category_of = cased if keeps_case else fold
        commonest_last = sorted(spellings, key=lambda text: (spellings[text], text))
        commonest = {category_of(text): text for text in commonest_last}
        replaced |= set(spellings) - set(commonest.values())
    return replaced


def unclear_classes(rows: Counter[str]) -> list[str]:
    """The spellings of the first label that could be one class or several, if there is one."""
    for word, spellings in _spellings_by_word(rows).items():
        differ_in_case = len(set(map(cased, spellings))) > 1
        if word in _ANSWERS or not differ_in_case:
            continue
        if _is_symbol(word, spellings) or _has_several_common_cases(spellings):
            return sorted(spellings)
    return []


def _spellings_by_word(rows: Counter[str]) -> dict[str, Counter[str]]:
    """For each folded text that has several spellings, the number of rows with each spelling."""
    texts_by_word = defaultdict(list)
    for text in rows:
        texts_by_word[fold(text)].append(text)
    spellings_by_word = {}
    for word, texts in texts_by_word.items():
        if len(texts) > 1:
            spellings_by_word[word] = Counter({text: rows[text] for text in texts})
    return spellings_by_word


def _has_several_common_cases(spellings: Counter[str]) -> bool:
    """Whether at least two ways to capitalise a word are too frequent to be slips."""
    rows_by_case = Counter[str]()
    for text, count in spellings.items():
        rows_by_case[cased(text)] += count
    enough_rows = min(_COMMON_ROWS, max(2, _COMMON_SHARE * rows_by_case.total()))
    common_cases = [text for text, count in rows_by_case.items() if count >= enough_rows]
    return len(common_cases) > 1


def _is_symbol(word: str, spellings: Counter[str]) -> bool:
    """Whether case may carry meaning, as in a code of one or two letters, or in AaBb."""
    if word in _ANSWERS:
        return False
    distinct_letters = set(re.findall(r"[^\W\d_]", word))
    if len(distinct_letters) <= 2:
        return True
    letters_come_in_pairs = len(distinct_letters) <= len(word) / 2
    has_lower_case_word = any(re.search("[a-z]{3}", text) for text in spellings)
    return letters_come_in_pairs and not has_lower_case_word
