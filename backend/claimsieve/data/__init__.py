"""Answers, datasets and the files they come from."""
