"""``tabtranselu.plotting``, as programs from 0.2 name it."""

from tabtranselu.inspect.plotting import literal, new_axes, render

__all__ = ["literal", "new_axes", "render"]
