"""The click commands: each parses, calls `tuner.api` and prints."""
