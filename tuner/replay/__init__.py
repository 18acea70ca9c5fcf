"""Ranks trials locally, from clause scores that are fetched once."""
