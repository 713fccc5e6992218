"""What all coders share: the mode protocol, options, samples in and out, and the quantizer graph."""
