"""The operations that the networks spend their time in.

Each has a definition in stock torch, which runs on CUDA, under bfloat16, in ONNX export and
without a C compiler, and a compiled CPU kernel that computes the same thing. Tensors lead with
a ``members`` axis: the networks of an ensemble run side by side.
"""

from .attention import attend, attention_weights
from .dense import dense
from .lookup import lookup

__all__ = ["attend", "attention_weights", "dense", "lookup"]
