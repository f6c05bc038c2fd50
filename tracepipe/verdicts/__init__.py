"""Differences and times -> a benchmark's rounds, status and findings. Nothing is decided here, only worded."""
