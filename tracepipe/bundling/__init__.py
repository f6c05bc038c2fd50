"""`--bundle`: a zip of the reports and of just enough evidence to give the same findings, safe to post in public."""
