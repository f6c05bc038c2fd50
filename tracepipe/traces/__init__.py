"""Reads trace files of any format into one table, and cuts that into rounds in launch order.

Only `kineto/` and `nsight/` know the formats of the files.
"""
