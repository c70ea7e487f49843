"""How often a Bayes factor misleads. Start at `analysis`."""
