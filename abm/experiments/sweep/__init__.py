"""A scenario at many points. Start at `survey`."""
