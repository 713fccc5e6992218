"""Bare symbols, byte streams and files, for links that lose nothing."""
