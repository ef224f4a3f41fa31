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


def _ending_in(words: str) -> str:
    return f"(.* )?({words})"


_NAME_PARTS = "first|last|full|sur|nick|given|family|vor|nach"
_ID = re.compile(
    _ending_in(f"id|uuid|guid|ssn|iban|mrn|({_PEOPLE}) ?(id|no|nr|num|number|key|code)")
)
_LONG_NUMBER = re.compile(_ending_in(f"{_PEOPLE}|phone|tel|mobile|card|passport|no|nr|number|key"))
_NAME = re.compile(_ending_in(f"({_PEOPLE}|{_NAME_PARTS}) ?name|login|handle") + "|name")
_PERSON = re.compile(
    _ending_in(f"{_PEOPLE}|by|name|e ?mail|phone|address|ip|notes?|comments?|remarks?")
)
_THING = re.compile(_ending_in(_THINGS) + "( ?(name|code))?")
_THING_ID = re.compile(_ending_in(_THINGS) + " ?id")
_OTHER_ENTITIES = "animal|device|household|machine|sensor|session|speaker|specimen|subject|vehicle"
_ENTITY = re.compile(
    f"(.* )?(?P<noun>{_PEOPLE}|{_OTHER_ENTITIES}) ?(id|no|nr|num|number|key|code|name)?"
)
_KIND_ID = re.compile(
    _ending_in("category|city|class|country|level|region|state|status|type|zip") + " ?id"
)

# These are matched against its values.
_ADDRESS = (
    r"\S+@\S+\.\pL+"  # ann@example.com
    r"|@\w+"  # @ann
    r"|\d{1,3}(?:\.\d{1,3}){3}"  # 192.0.2.1
)
_LONG_CODE = (
    r"[\pL#]\S*\d{3}\S*"  # C-0199
    r"|\S*\d{3}\S*\pL"  # 0199-C
    r"|[+(]?(?:\d[ ()./-]*){7,}"  # a telephone number
    r"|(?i:[\da-f-]{16,})"  # a hash or a UUID
)
_SHORT_CODE = r"\p{Lu}+-?\d\d(?: ?\p{Lu}+)?"  # AB-12
_LOGIN_OR_STREET = (
    r"\pL+\.\pL{2,}\d*"  # ann.lee2
    r"|\d+\pL?,? \pL+ \pL.*"  # 12 Mill Road
    r"|\pL{4,}[\pL. ]* \d+\pL?, .*"  # Hauptstr. 12, Bonn
)
_CAPITALISED_WORD = r"\p{Lu}[\pL.'’-]*"
_ANY_WORD = r"\pL[\pL.'’-]*"
_FULL_NAME = rf"{_CAPITALISED_WORD},?(?: {_ANY_WORD}){{0,2}} {_CAPITALISED_WORD}"  # Ann van Dam
_SENTENCE = r"(?s)\S+(?:\s+\S+){3,}"  # four words or more
_UNIX_TIME = r"[12]\d{9}(?:\d{3}){0,3}"  # from seconds to nanoseconds
_GIVEN_NAMES = (
    "adam|ahmed|aisha|alex|ali|alice|amy|ana|andrea|andrew|ann|anna|anne|barbara|ben|bob|brian"
    "|carla|carlos|carol|chen|chris|clara|dan|daniel|david|elena|elizabeth|emily|emma|eric|eva"
    "|fatima|frank|george|grace|hannah|hans|helen|henry|ivan|jack|james|jan|jane|jennifer|jessica"
    "|joe|john|jose|joseph|juan|julia|karen|kate|kevin|laura|leo|li|linda|lisa|lucy|luis|maria|mark"
    "|mary|matthew|michael|mike|mohammed|nina|olga|olivia|omar|paul|peter|priya|rahul|richard"
    "|robert|sam|sara|sarah|sofia|sophie|steven|susan|thomas|tom|wei|william|yuki"
)
_WITH_GIVEN_NAME = rf"(?i)(?:.*, )?(?:{_GIVEN_NAMES})(?:[ ._]\pL.*)?"  # Ann, Ann Lee or Lee, Ann

# The more distinct values a column has, the less else it takes to count as private.
_FEW_VALUES = 10
_MANY_VALUES = 20
_VERY_MANY_VALUES = 100
_MOST = 0.8  # as a share of the distinct values
_SOME = 0.3


def _words(name: str) -> str:
    """A column's name as lower-case words: "customerID_2" gives "customer id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).lower()


def is_named_as_id(name: str) -> bool:
    """Whether a column's name says that it holds ids, as `store_id` and `patient no` do."""
    return bool(_ID.fullmatch(_words(name)))


def is_named_as_thing(name: str) -> bool:
    """Whether a column's name is that of an ordinary category, such as `city` or `type_id`."""
    return bool(_THING.fullmatch(_words(name)) or _KIND_ID.fullmatch(_words(name)))


def owner_of_ids(name: str) -> str | None:
    """Whom or what a column's values identify, by its name. It is "" if the name does not say.

    >>> [owner_of_ids(name) for name in ["PatientNo", "store_id", "id", "city", "type_id"]]
    ['patient', 'store', '', None, None]
    """
    words = _words(name)
    entity = _ENTITY.fullmatch(words)
    if entity:
        return entity["noun"]
    if _KIND_ID.fullmatch(words) or not _ID.fullmatch(words):
        return None
    if words.endswith(" id"):
        return words.split()[-2]
    return ""


def _holds(cells: Cells, pattern: str, share: float = _MOST) -> bool:
    """Whether at least this share of the column's distinct values match the pattern."""
    return len(cells.sample) > 0 and matches(cells.sample, pattern).mean() >= share


def is_private_number(cells: Cells) -> bool:
    """Whether a column of numbers holds ids, such as `employee_id` or `phone`."""
    name = _words(cells.name)
    if _ID.fullmatch(name):
        if len(cells.texts) > _MANY_VALUES:
            return _holds(cells, r"\d+")
        return _holds(cells, r"\d{4,}")
    if _LONG_NUMBER.fullmatch(name):
        return _holds(cells, r"\+?\d{6,}")
    return _holds_long_ids(cells)


def _holds_long_ids(cells: Cells) -> bool:
    """Whether numbers of nine digits or more are ids, whatever their column is called."""
    if cells.numeric:  # a quick test first, since it is slow to spell out measurements
        are_long_integers = cells.raw.min() >= 1e8 and (cells.raw.dropna() % 1 == 0).all()
        if not are_long_integers:
            return False
    # Such large amounts would differ in their length, or be round.
    if len(cells.sample) <= _MANY_VALUES or cells.sample.str.len().nunique() != 1:
        return False
    if _holds(cells, r"\d+0", share=_SOME) or _holds(cells, _UNIX_TIME):
        return False
    return _holds(cells, r"\d{9,}")


def is_private_category(cells: Cells) -> bool:
    """Whether a column of categories holds ids, names or notes.

    Unmistakable values decide first, then the column's name, and then how many values it has.
    """
    name = _words(cells.name)
    value_count = len(cells.texts)
    has_given_names = _holds(cells, _WITH_GIVEN_NAME, share=_SOME)
    if _holds(cells, _ADDRESS) or (has_given_names and value_count > 3):
        return True

    if _THING_ID.fullmatch(name) and value_count <= _FEW_VALUES and _holds(cells, r"\pL+"):
        return False  # "north" and "south" are ordinary, even in a column called region_id
    if _ID.fullmatch(name) or _NAME.fullmatch(name):
        return not _holds(cells, r"\d")  # single digits give nothing away
    if _THING.fullmatch(name):
        return False
    if _PERSON.fullmatch(name):
        return value_count > _FEW_VALUES or has_given_names or _values_look_private(cells)

    if value_count > _VERY_MANY_VALUES:
        return True
    if value_count > _MANY_VALUES:
        are_mostly_rare = np.median(cells.counts[cells.texts.index]) < FEWEST_ROWS
        return are_mostly_rare or _values_look_private(cells) or _holds(cells, _SHORT_CODE)
    return value_count > _FEW_VALUES and _values_look_private(cells)


def _values_look_private(cells: Cells) -> bool:
    if _holds(cells, _FULL_NAME) and not _share_a_word(cells):
        return True
    return _holds(cells, f"{_LONG_CODE}|{_LOGIN_OR_STREET}|{_SENTENCE}")


def _share_a_word(cells: Cells) -> bool:
    """Whether most values have a word in common, as "First Owner" and "Second Owner" do."""
    values_with_word = Counter[str]()
    for text in cells.sample:
        values_with_word.update(set(text.split()))
    return len(cells.sample) > 1 and max(values_with_word.values()) > len(cells.sample) / 2
