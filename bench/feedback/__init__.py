"""Feedback on one stream or a few, which runs in parallel over time."""
