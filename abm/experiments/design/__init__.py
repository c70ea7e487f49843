"""How large a group must be. Start at `question`."""
