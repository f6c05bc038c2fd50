"""The stages in order: files -> catalogue -> tables -> rounds -> matching -> Report."""
