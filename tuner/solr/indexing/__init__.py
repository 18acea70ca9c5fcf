"""Loads a file of documents into a collection, which it creates where needed."""
