"""One grade for a pair that was rated several times."""

import polars as pl

_GRADE = pl.col("grade")
_QUEPID = pl.when(pl.len() > 2).then(_GRADE.top_k(3).min()).otherwise(_GRADE.mean())

RULES = {
    # The lower of two middle grades, so that the result is one that somebody gave.
    "median": _GRADE.quantile(0.5, "lower"),
    "mean": _GRADE.mean(),
    "min": _GRADE.min(),
    "max": _GRADE.max(),
    "first": _GRADE.first(),
    "last": _GRADE.last(),
    "quepid": pl.when((_GRADE % 1 == 0).all()).then((_QUEPID + 0.5).floor()).otherwise(_QUEPID),
    "quepid-implicit": _QUEPID,
}


def combine_pairs(rated: pl.DataFrame, rule: str, pooled: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The distinct pairs, sorted by query, and those of them whose ratings differ."""
    pair = ["query", "doc_id"]
    conflicts = rated.clear()
    # Most files repeat nothing, which distinct hashes prove at a fraction of the cost of grouping.
    hashes = rated["doc_id"].hash() + rated["query"].cast(pl.UInt64)
    if hashes.n_unique() < rated.height:
        rated = rated.with_columns(differ=(_GRADE.min() < _GRADE.max()).over(pair))
        if pooled:
            rated = rated.filter((_GRADE >= 0) | (_GRADE.max().over(pair) < 0))
        grouped = rated.group_by(pair, maintain_order=True).agg(pl.col("differ").first(), grade=RULES[rule])
        rated, conflicts = grouped.drop("differ"), grouped.filter("differ")
    return rated if rated["query"].is_sorted() else rated.sort("query", maintain_order=True), conflicts
