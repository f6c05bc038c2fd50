"""Executor logs -> the launches that they list. Nothing here knows of traces."""
