"""Speed and memory. Run `python -m benchmarks` from the repository's root, with the `dev` extra installed."""
