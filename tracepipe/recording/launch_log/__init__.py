"""Collects what executors say that they launched."""
