"""Trace files -> one table that knows no format -> rounds in launch order. Only `kineto/` knows the JSON."""
