"""Paths, archives and URLs as flat lists of files that any process can open."""
