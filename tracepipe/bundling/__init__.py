"""`--bundle`: the reports, and the least evidence that gives the same findings, fit to post in public."""
