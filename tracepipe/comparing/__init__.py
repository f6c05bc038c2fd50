"""Reports -> whether a change of time is real, and which kernels made it."""
