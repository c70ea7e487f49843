"""The bookkeeping under `GroupModel` and `Member`: seeds, traits, lives, the roster and data."""
