"""The audio mode: a backward-adaptive predictor and scale around a learned quantizer."""
