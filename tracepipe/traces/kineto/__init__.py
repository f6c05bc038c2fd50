"""Reads the Chrome JSON that torch.profiler writes, and gives the table's columns."""
