"""Speed and memory, as ratios from one run. Run `make bench` on an idle machine."""
