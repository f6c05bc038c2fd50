"""Follows benchmarks over many runs, to find when each benchmark's time changed, and why."""
