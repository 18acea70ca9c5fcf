"""A judgement list of OpenSearch's Search Relevance Workbench."""

from tuner.errors import TunerError
from tuner.judgements.formats.file import JudgementFile
from tuner.judgements.formats.walking import Node, RatingList
from tuner.judgements.ratings import Ratings


def recognises(file: JudgementFile) -> bool:
    return bool(file.document.keys() & {"judgmentRatings", "querySetQueries"})


def read(file: JudgementFile) -> Ratings:
    root = Node.root(file)
    if root["querySetQueries"] and not root["judgmentRatings"]:
        raise TunerError(
            f"{file.name}: this is a query set, which holds no ratings. Export the judgment list."
        )
    found = RatingList(file)
    for entry in root["judgmentRatings"]:
        found.query(entry, entry["query"].text())
        for rating in entry["ratings"]:
            found.add(rating, rating["docId"].text(), rating["rating"].optional_text())
    return found.finish(combine="last")
