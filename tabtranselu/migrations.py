"""Where the classes that old pickles name have gone.

A pickle names each class by its module. When a class moves, add its old place here, and keep a
pickle that names it in `tests/samples/`.
"""

import importlib
import sys
from types import ModuleType

KEYED = False  # it changes no result: see runners/records/code.py

# For each module that is gone: its classes, by the module that has them now.
MOVED_CLASSES: dict[str, dict[str, tuple[str, ...]]] = {
    "encoding": {"table.encoding": ("CategoryColumn", "Encoding", "NumberColumn")},
    "layers": {
        "nn.layers": ("CrossAttention", "FeedForward", "Residual", "SelfAttention"),
        "nn.parts": ("Dense", "Dropout", "LayerNorm"),
    },
    "network": {"nn.network": ("Decoder", "Head", "TabTranSELU")},
    "schema": {"table.schema": ("Schema",)},
    "tokens": {"nn.tokens": ("SinusoidTokens", "ViewTokens")},
    "training.validation": {"splits": ("Fold", "Validation")},
}


class _FormerModule(ModuleType):
    """Finds a class only when a pickle asks for it, so that the package starts without torch."""

    def __getattr__(self, name: str) -> type:
        old_name = self.__name__.removeprefix(f"{__package__}.")
        for new_name, classes in MOVED_CLASSES[old_name].items():
            if name in classes:
                return getattr(importlib.import_module(f".{new_name}", __package__), name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def let_old_pickles_open() -> None:
    """A plain ``pickle.load`` takes no table of ours, but it does look in ``sys.modules``."""
    for old_name in MOVED_CLASSES:
        module = _FormerModule(f"{__package__}.{old_name}")
        sys.modules[module.__name__] = module
