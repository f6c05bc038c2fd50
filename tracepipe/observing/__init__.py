"""The table's rounds as immutable observations. Nothing here is a guess, and no later stage changes it."""
