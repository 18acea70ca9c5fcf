"""Defaults that the commands and the Python calls share."""

SEED = 0
METRIC = "ndcg@10"
OPTIMIZERS = ("gbrt", "gp", "cma", "random")
