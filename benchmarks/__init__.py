"""Speed, memory and accuracy against baselines: ``python -m benchmarks --help``."""
