"""Record that the C in tabtranselu/nn/compiled/ matches today's torch definitions.

Run it only after changing both alike. tests/tabtranselu/training/test_steps.py holds them equal.
"""

import json

from tabtranselu.nn.compiled import admission, definitions
from tabtranselu.training import steps


def text() -> str:
    helpers = [getattr(*helper) for helper in (*admission.KNOWN_HELPERS, *steps.known_helpers())]
    known = [*admission.KNOWN_MODULES, *helpers]
    digests = {definition.__name__: definitions.digest(definition) for definition in known}
    return json.dumps(digests, indent=1, sort_keys=True) + "\n"


if __name__ == "__main__":
    definitions.DIGESTS.write_text(text())
