"""Look inside a fitted model: embeddings, attention and importance."""
