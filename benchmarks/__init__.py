"""Speed and memory, as ratios within one run. Run `python -m benchmarks --help`."""
