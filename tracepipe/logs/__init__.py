"""Reads the launches that executors' logs list. Nothing here depends on traces."""
