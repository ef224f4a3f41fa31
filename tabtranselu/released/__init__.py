"""Import paths of earlier releases. Nothing in the project imports them.

This folder is on the package's ``__path__``, so ``embeddings.py`` here is imported as
``tabtranselu.embeddings``.
"""
