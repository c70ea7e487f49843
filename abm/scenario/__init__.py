"""A scenario as a whole: its definition, its files and its JSON Schema."""
