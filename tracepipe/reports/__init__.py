"""One file for each output. Each is a function of a result alone."""
