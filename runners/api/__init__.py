"""The Python functions that the commands call, such as ``compare``, ``fit`` and ``evaluate``."""
