"""The witnesses, one in each file. Each has a pure function `testify(suspicion, case)`.

It gives a `Testimony`, or None if the witness knows nothing about that suspicion.
"""
