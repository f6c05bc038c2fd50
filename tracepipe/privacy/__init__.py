"""Keeps user names, host names and credentials out of reports, which are often attached to public tickets."""
