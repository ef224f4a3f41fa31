"""Read the tables that users bring, as people really save them."""
