"""One thin typer command a file. Each imports what it needs when it runs, so that --help stays fast."""
