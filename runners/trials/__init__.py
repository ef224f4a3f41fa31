"""Plan trials from configs, and run them in workers."""
