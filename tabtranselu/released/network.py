"""``tabtranselu.network``, as pickles from 0.2 name it."""

from tabtranselu.nn.network import Decoder, Head, TabTranSELU

__all__ = ["Decoder", "Head", "TabTranSELU"]
