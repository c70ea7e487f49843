"""Validated tables: the base of all settings, traits, dotted keys and errors."""
