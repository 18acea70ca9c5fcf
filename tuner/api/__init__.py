"""The public calls: each runs one job and writes its files."""
