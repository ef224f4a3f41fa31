"""What a trial is, its key, its scores, and the store of finished ones."""
