"""`pytest --tracepipe=DIR`."""
