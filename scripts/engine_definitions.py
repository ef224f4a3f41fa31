"""Record that the engine matches today's torch definitions.

Run it only after changing both alike. The tests in tests/tabtranselu/engine/ hold them equal.
"""

import json

from tabtranselu.baselines import tabtransformer
from tabtranselu.engine import definitions
from tabtranselu.engine.lowering import TABTRANSELU
from tabtranselu.training import steps


def text() -> str:
    functions = definitions.methods_of(*TABTRANSELU.modules, *tabtransformer.TABTRANSFORMER.modules)
    functions |= steps.torch_definition()
    functions |= tabtransformer.torch_definition()
    return json.dumps(definitions.digests(functions), indent=1, sort_keys=True) + "\n"


if __name__ == "__main__":
    definitions.DIGESTS.write_text(text())
