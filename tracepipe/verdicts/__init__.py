"""Mended shapes and times -> a benchmark's rounds, status and findings."""
