"""Compare the working tree with a git revision: ``python -m benchmarks.regression``."""
