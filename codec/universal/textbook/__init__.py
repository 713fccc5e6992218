"""The published block codes, kept as written so that their bounds are known before any sample is seen."""
