"""One C engine that runs and trains networks on the CPU, with the same bits on every processor.

Torch modules define what a network computes. ``lowering.py`` describes them to the C as a ``Graph``
of layers, and ``admission.py`` decides whether the resulting ``Program`` may stand in for them.
``docs/engine.md`` has a map of the files.
"""
