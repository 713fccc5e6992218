"""The universal and tracking modes."""
