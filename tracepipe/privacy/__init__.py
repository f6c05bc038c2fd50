"""Keeps the names of users and hosts, and credentials, out of reports, which go to public tickets."""
