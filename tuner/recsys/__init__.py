"""Recommender evaluation: interactions, splits, reference models and the metrics that search lacks."""
