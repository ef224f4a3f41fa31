"""Numbers in, numbers out: statistics, ranks and the answer."""
