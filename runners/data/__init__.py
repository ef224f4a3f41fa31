"""Tables ready for trials: pinned datasets, users' own, and their splits."""
