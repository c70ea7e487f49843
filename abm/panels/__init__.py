"""Real panels: learn from a table of votes, then decide new cases."""
