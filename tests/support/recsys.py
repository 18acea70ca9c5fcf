"""Small interaction tables whose right answers are plain."""

import numpy as np
import pandas as pd

from tuner.recsys.inputs import read_inputs
from tuner.recsys.task import Task


def table(rows, columns="user item rating time"):
    return pd.DataFrame(rows, columns=columns.split()[: len(rows[0])])


def pairs(text):
    """ "a:xy b:z" is the rows (a, x), (a, y) and (b, z)."""
    return table([(part.split(":")[0], item) for part in text.split() for item in part.split(":")[1]])


def random_ratings(users=40, items=30, density=0.4, seed=0):
    """Whole stars from two tastes and some noise, at distinct times, in no order."""
    random = np.random.default_rng(seed)
    stars = (
        3
        + random.normal(size=(users, 2)) @ random.normal(size=(2, items))
        + random.normal(0, 0.3, (users, items))
    )
    user, item = np.nonzero(random.random((users, items)) < density)
    rows = {"user": [f"u{n}" for n in user], "item": [f"i{n}" for n in item]}
    rows |= {"rating": stars[user, item].round().clip(1, 5), "time": 1e9 + random.permutation(len(user))}
    return pd.DataFrame(rows).sample(frac=1, random_state=seed).reset_index(drop=True)


def task_of(train, test, history=None):
    return Task(
        read_inputs({"train": train, "history": history, "test": test}, None, None, None, None).fold()
    )


def halves(rows, share=0.25):
    cut = int(len(rows) * share)
    return rows[cut:], rows[:cut]
