"""Arithmetic that knows nothing of groups: compiled loops, exact tails and running sums."""
