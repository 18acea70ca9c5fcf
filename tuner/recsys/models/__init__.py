"""The built-in models. A new one is a `Model` dataclass and a line in this table."""

from tuner.recsys.models.base import Model, Predictions, RatingModel, setting
from tuner.recsys.models.baselines import Bias, Popular, Random
from tuner.recsys.models.ease import EASE
from tuner.recsys.models.factorisation import AlternatingFactorisation, GradientFactorisation, SVDPlusPlus
from tuner.recsys.models.implicit_als import ImplicitALS
from tuner.recsys.models.neighbours import ItemNeighbours, UserNeighbours
from tuner.recsys.models.ranksvm import RankSVM

__all__ = ["MODELS", "Model", "Predictions", "RatingModel", "setting"]

MODELS: dict[str, type[Model]] = {
    "random": Random,
    "popular": Popular,
    "bias": Bias,
    "user-knn": UserNeighbours,
    "item-knn": ItemNeighbours,
    "mf-sgd": GradientFactorisation,
    "mf-als": AlternatingFactorisation,
    "svdpp": SVDPlusPlus,
    "implicit-als": ImplicitALS,
    "ranksvm": RankSVM,
    "ease": EASE,
}
