"""``tabtranselu.explaining``, as programs from 0.2 name it."""

from tabtranselu.inspect.attention import attention, plot_attention
from tabtranselu.inspect.importance import permutation_importance, plot_importance

__all__ = ["attention", "permutation_importance", "plot_attention", "plot_importance"]
