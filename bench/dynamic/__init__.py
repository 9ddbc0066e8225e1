"""Models with dynamic sizes."""
