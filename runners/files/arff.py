"""ARFF, through liac-arff."""

import re

import arff
import pandas as pd

from ...errors import InputError

_DATE_ATTRIBUTE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*$""")


def read_arff(text: str) -> pd.DataFrame:
    """Nominal attributes become ``category``. Dates, which liac-arff lacks, are left as text."""
    try:
        parsed = arff.loads(_DATE_ATTRIBUTE.sub(r"\1string", text).replace("\r\n", "\n"))
    except arff.ArffException as error:
        raise InputError(f"This is not valid ARFF: {error} Correct that line.") from None
    kinds = {
        name: "category" if isinstance(kind, list) else "str" if kind == "STRING" else "float64"
        for name, kind in parsed["attributes"]
    }
    return pd.DataFrame(parsed["data"], columns=list(kinds)).astype(kinds)
