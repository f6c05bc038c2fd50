"""Turns paths, archives and URLs into flat lists of files that any process can open."""
