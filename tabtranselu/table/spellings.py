"""Whether categories that differ only in letter case are one.

Paris and PARIS are one city. AA, Aa and aa are three genotypes, and mW is not MW.
"""

import re
import unicodedata
from collections import Counter, defaultdict

from .frames import fold

_ANSWERS = {"yes", "no", "y", "n", "true", "false", "male", "female"}
_COMMON_SHARE = 0.1  # of the rows of all its spellings
_COMMON_ROWS = 20


def cased(text: str) -> str:
    """As ``fold``, but with its letter case."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).split())
    return spaced.removesuffix(".") or spaced


def _by_word(rows: Counter[str]) -> dict[str, Counter[str]]:
    """For each folded text that has several spellings, the rows of each."""
    groups = defaultdict(list)
    for text in rows:
        groups[fold(text)].append(text)
    return {
        word: Counter({text: rows[text] for text in texts})
        for word, texts in groups.items()
        if len(texts) > 1
    }


def _common_cases(spelled: Counter[str]) -> list[str]:
    """The cases that are too frequent to be slips."""
    rows = Counter[str]()
    for text, count in spelled.items():
        rows[cased(text)] += count
    enough = min(_COMMON_ROWS, max(2, _COMMON_SHARE * rows.total()))
    return [text for text, count in rows.items() if count >= enough]


def _is_symbol(word: str, spelled: Counter[str]) -> bool:
    """Whether case may carry meaning, as in a code of few letters, or in AaBb."""
    if word in _ANSWERS:
        return False
    letters = set(re.findall(r"[^\W\d_]", word))
    alternates = all(len(part) <= 2 for text in spelled for part in re.findall("[a-z]+", text))
    return len(letters) < 3 or (alternates and len(letters) <= len(word) / 2)


def merged(rows: Counter[str]) -> set[str]:
    """The spellings that give way to a commoner one."""
    found = set()
    for word, spelled in _by_word(rows).items():
        keeps_case = _is_symbol(word, spelled) and len(_common_cases(spelled)) > 1
        form = cased if keeps_case else fold
        commonest_last = sorted(spelled, key=lambda text: (spelled[text], text))
        kept = {form(text): text for text in commonest_last}
        found |= set(spelled) - set(kept.values())
    return found


def unclear_classes(rows: Counter[str]) -> list[str]:
    """The spellings of the first label that could be one class or several; or nothing."""
    for word, spelled in _by_word(rows).items():
        if word in _ANSWERS or len(set(map(cased, spelled))) < 2:
            continue
        if _is_symbol(word, spelled) or len(_common_cases(spelled)) > 1:
            return sorted(spelled)
    return []
