"""Reads the recordings of Nsight Systems, by way of its SQLite export."""
