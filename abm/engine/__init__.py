"""Stepping the model through many trials: blocks, jobs, workers and the ballot cache."""
