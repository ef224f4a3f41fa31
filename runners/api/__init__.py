"""``compare``, ``fit`` and ``evaluate``: the Python functions that the commands call."""
