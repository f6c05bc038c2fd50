"""Writes the rounds, their output and the manifest, so that a crash or a hang leaves a readable folder."""
