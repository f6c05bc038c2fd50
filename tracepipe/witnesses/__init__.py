"""A file for each witness, with one pure function: `testify(suspicion, case)` gives its word, or None."""
