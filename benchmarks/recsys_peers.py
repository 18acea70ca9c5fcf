"""The scripts that a user of each peer would write. Each prints its score and its seconds after reading."""

import json
import sys
import time


def surprise(model: str, epochs: str, *files: str) -> dict[str, float]:
    """Surprise's default settings, on five folds of one file, or on a training file and a test file."""
    import surprise as peer
    from surprise.model_selection import KFold, PredefinedKFold

    reader = peer.Reader(line_format="user item rating", sep=",", skip_lines=1)
    if len(files) == 1:
        folds = KFold(5, random_state=0).split(peer.Dataset.load_from_file(files[0], reader))
    else:
        folds = PredefinedKFold().split(peer.Dataset.load_from_folds([files], reader))
    algorithm = {
        "mf-sgd": lambda: peer.SVD(n_epochs=int(epochs)),
        "svdpp": lambda: peer.SVDpp(n_epochs=int(epochs), cache_ratings=True),
        "item-knn": lambda: peer.KNNBaseline(
            sim_options={"name": "pearson_baseline", "user_based": False}, verbose=False
        ),
    }[model]()
    errors, seconds = [], 0.0
    for train, test in folds:
        started = time.perf_counter()
        predictions = algorithm.fit(train).test(test)
        seconds += time.perf_counter() - started
        errors.append(peer.accuracy.rmse(predictions, verbose=False))
    return {"score": sum(errors) / len(errors), "seconds": seconds}


def _ndcg_at_10(lists, targets) -> float:
    import numpy as np

    discounts = 1 / np.log2(np.arange(2, 12))
    gains = [
        discounts[np.isin(row, want)].sum() / discounts[: len(want)].sum()
        for row, want in zip(lists, targets, strict=True)
    ]
    return float(np.mean(gains))


def _matrix(path: str):
    import numpy as np
    import pandas as pd
    from scipy.sparse import csr_matrix

    rows = pd.read_csv(path)
    (users, user_ids), (items, item_ids) = pd.factorize(rows.user), pd.factorize(rows.item)
    counts = rows["count"] if "count" in rows else np.ones(len(rows))
    return csr_matrix((np.asarray(counts, np.float32), (users, items))), user_ids, item_ids


def _by_user(path: str):
    import pandas as pd

    return pd.read_csv(path).groupby("user").item.agg(list)


def implicit(train: str, test: str, factors: str, reg: str, alpha: str, epochs: str) -> dict[str, float]:
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    (matrix, user_ids, item_ids), targets = _matrix(train), _by_user(test)
    users = user_ids.get_indexer(targets.index)
    started = time.perf_counter()
    with threadpool_limits(1, "blas"):  # as the package advises
        matrix.data = 1 + float(alpha) * matrix.data
        model = AlternatingLeastSquares(int(factors), float(reg), iterations=int(epochs), random_state=0)
        model.fit(matrix, show_progress=False)
    columns, _ = model.recommend(users, matrix[users], N=10)
    seconds = time.perf_counter() - started
    return {"score": _ndcg_at_10(item_ids.to_numpy()[columns], targets), "seconds": seconds}


def ranksvm(train: str, history: str, test: str) -> dict[str, float]:
    """A plain scikit-learn loop over dense features."""
    import numpy as np
    from sklearn.svm import LinearSVC

    (sparse, _, item_ids), histories, targets = _matrix(train), _by_user(history), _by_user(test)
    started = time.perf_counter()
    matrix = sparse.toarray()
    user_weights, holders = matrix.sum(axis=1) ** -1.2, 0.1 + matrix.sum(axis=0)
    by_item, lists = sparse.T.tocsr(), []
    for user in targets.index:
        own = item_ids.get_indexer(histories[user])
        own = own[own >= 0]
        columns = by_item[own].T.toarray()
        features = by_item @ (columns * (columns.sum(axis=1) * user_weights)[:, None])
        features *= holders[own] ** -0.3 * holders[:, None] ** -0.7
        labels = np.isin(np.arange(len(item_ids)), own)
        decisions = LinearSVC(tol=1e-6, dual=False).fit(features, labels).decision_function(features)
        decisions[own] = -np.inf
        lists.append(item_ids[np.argsort(-decisions)[:10]])
    seconds = time.perf_counter() - started
    return {"score": _ndcg_at_10(lists, targets), "seconds": seconds}


if __name__ == "__main__":
    print(
        json.dumps(
            {"surprise": surprise, "implicit": implicit, "ranksvm": ranksvm}[sys.argv[1]](*sys.argv[2:])
        )
    )
