"""The layout of streams and packets. No signal processing happens here."""
