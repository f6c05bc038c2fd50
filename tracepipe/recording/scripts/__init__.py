"""`tracepipe record`, which saves the profiler sessions of an unchanged script."""
