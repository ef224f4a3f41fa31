"""Tell columns of ids, names and notes from ordinary ones, by their names and their values."""

import re
from collections import Counter

import numpy as np

from .cells import Cells
from .private import FEWEST_ROWS
from .values import matches

# These are matched against a column's name, as lower-case words with one space between.
_PEOPLE = (
    r"account|(?<!user )agent|analyst|applicant|assignee|author|borrower|buyer|caller|candidate"
    r"|clerk|client|contact|customer|cust|doctor|driver|emp|employee|guest|host|kunde|manager"
    r"|member|mitarbeiter|nurse|operator|owner|participant|passenger|patient|\w*person|physician"
    r"|player|recipient|rep|respondent|reviewer|seller|sender|staff|student|supervisor|surgeon"
    r"|teacher|technician|tenant|user|worker"
)
_THINGS = (
    "airline|airport|area|band|bracket|branch|brand|breed|browser|category|channel|city|class"
    "|colou?r|country|county|course|currency|degree|department|destination|diagnosis|district"
    "|education|genre|group|industry|item|job|language|level|location|make|manufacturer|model"
    "|neighbou?rhood|occupation|origin|plan|position|post|postal|product|province|range|region"
    "|role|sector|segment|shop|species|state|station|status|store|subject|team|title|town|type"
    "|user agent|variety|zip"
)
_ID = re.compile(rf"(.* )?(id|uuid|guid|ssn|iban|mrn|({_PEOPLE}) ?(id|no|nr|num|number|key|code))")
_LONG_NUMBER = re.compile(rf"(.* )?({_PEOPLE}|phone|tel|mobile|card|passport|no|nr|number|key)")
_NAME = re.compile(
    rf"(.* )?(({_PEOPLE}|first|last|full|sur|nick|given|family|vor|nach) ?name|login|handle)|name"
)
_PERSON = re.compile(
    rf"(.* )?({_PEOPLE}|by|name|e ?mail|phone|address|ip|notes?|comments?|remarks?)"
)
_THING = re.compile(rf"(.* )?({_THINGS})( ?(name|code))?")
_THING_ID = re.compile(rf"(.* )?({_THINGS}) ?id")

# These are matched against its values.
_ADDRESS = r"\S+@\S+\.\pL+|@\w+|\d{1,3}(?:\.\d{1,3}){3}"
_LONG_CODE = r"[\pL#]\S*\d{3}\S*|\S*\d{3}\S*\pL|[+(]?(?:\d[ ()./-]*){7,}|(?i:[\da-f-]{16,})"
_SHORT_CODE = r"\p{Lu}+-?\d\d(?: ?\p{Lu}+)?"
_LOGIN_OR_STREET = r"\pL+\.\pL{2,}\d*|\d+\pL?,? \pL+ \pL.*|\pL{4,}[\pL. ]* \d+\pL?, .*"
_FULL_NAME = r"\p{Lu}[\pL.'’-]*,?(?: \pL[\pL.'’-]*){0,2} \p{Lu}[\pL.'’-]*"
_SENTENCE = r"(?s)\S+(?:\s+\S+){3,}"
_UNIX_TIME = r"[12]\d{9}(?:\d{3}){0,3}"
_GIVEN_NAMES = (
    "adam|ahmed|aisha|alex|ali|alice|amy|ana|andrea|andrew|ann|anna|anne|barbara|ben|bob|brian"
    "|carla|carlos|carol|chen|chris|clara|dan|daniel|david|elena|elizabeth|emily|emma|eric|eva"
    "|fatima|frank|george|grace|hannah|hans|helen|henry|ivan|jack|james|jan|jane|jennifer|jessica"
    "|joe|john|jose|joseph|juan|julia|karen|kate|kevin|laura|leo|li|linda|lisa|lucy|luis|maria|mark"
    "|mary|matthew|michael|mike|mohammed|nina|olga|olivia|omar|paul|peter|priya|rahul|richard"
    "|robert|sam|sara|sarah|sofia|sophie|steven|susan|thomas|tom|wei|william|yuki"
)


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).lower()


def _holds(cells: Cells, pattern: str, share: float = 0.8) -> bool:
    return len(cells.sample) > 0 and matches(cells.sample, pattern).mean() >= share


def _share_a_word(cells: Cells) -> bool:
    """As "First Owner" and "Second Owner" do, and people's names do not."""
    words = Counter(word for text in cells.sample for word in set(text.split()))
    return len(cells.sample) > 1 and max(words.values()) > len(cells.sample) / 2


def is_private_number(cells: Cells) -> bool:
    """Whether a column of numbers holds ids, such as `employee_id` or `phone`."""
    name = _words(cells.name)
    if _ID.fullmatch(name):
        return _holds(cells, r"\d{4,}") or (_holds(cells, r"\d+") and len(cells.texts) > 20)
    if _LONG_NUMBER.fullmatch(name):
        return _holds(cells, r"\+?\d{6,}")
    if cells.numeric and not (cells.raw.min() >= 1e8 and (cells.raw.dropna() % 1 == 0).all()):
        return False  # spelling out a column of measurements is slow
    # Amounts of nine digits and more differ in their length, or are round.
    one_length = len(cells.sample) > 20 and cells.sample.str.len().nunique() == 1
    is_amount_or_time = _holds(cells, r"\d+0", share=0.3) or _holds(cells, _UNIX_TIME)
    return one_length and _holds(cells, r"\d{9,}") and not is_amount_or_time


def is_private_category(cells: Cells) -> bool:
    """Whether a column of categories holds ids, names or notes. In doubt, many values are."""
    name = _words(cells.name)
    distinct = len(cells.texts)
    has_given_names = _holds(cells, rf"(?i)(?:.*, )?(?:{_GIVEN_NAMES})(?:[ ._]\pL.*)?", share=0.3)
    if _holds(cells, _ADDRESS) or (has_given_names and distinct > 3):
        return True
    if _THING_ID.fullmatch(name) and distinct <= 10 and _holds(cells, r"\pL+"):
        return False  # "north" and "south" are ordinary, whatever their column is called
    if _ID.fullmatch(name) or _NAME.fullmatch(name):
        return not _holds(cells, r"\d")  # a few digits tell nothing
    if _THING.fullmatch(name):
        return False
    are_names = _holds(cells, _FULL_NAME) and not _share_a_word(cells)
    looks_private = are_names or _holds(cells, f"{_LONG_CODE}|{_LOGIN_OR_STREET}|{_SENTENCE}")
    if _PERSON.fullmatch(name):
        return distinct > 10 or looks_private or has_given_names
    if distinct > 20:
        mostly_rare = np.median(cells.counts[cells.texts.index]) < FEWEST_ROWS
        return distinct > 100 or mostly_rare or looks_private or _holds(cells, _SHORT_CODE)
    return distinct > 10 and looks_private
