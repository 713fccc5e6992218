"""The audio mode: backward-adaptive ADPCM, at a `fixed` or a `variable` rate.

The modules here are what the two share. `prediction` is the block diagram, and each stage has a module.
Their constants are frozen by docs/FORMAT.md. What an encoder may tune is in `shaper` and each rate's presets.
"""
