"""The paper's claims, its published scores, and Figures 2 and 3."""
