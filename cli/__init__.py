"""The `zerodelay` command."""
