"""Real files from other tools, against the counts recorded beside them."""

import re

import pytest
import pytrec_eval

from tuner.judgements import read_judgements

TOOLS = [
    "beir",
    "dice",
    "elasticsearch",
    "opensearch",
    "quaerite",
    "quepid",
    "ranklib",
    "rre",
    "spreadsheet",
    "trec",
]
COUNTS = re.compile(
    r"^(\S+)\n(?:  .*\n)*?  counts: (\d+) queries, (\d+) judgements"
    r"(?: \((\d+) ratings before merging repeats; (\d+) pairs[^)]*\))?;\s+grades\s+([\d., ]+)",
    re.MULTILINE,
)


@pytest.mark.parametrize("tool", TOOLS)
def test_every_file_has_its_recorded_counts(data, tool):
    folder = data / "judgement-files" / tool
    source = (folder / "SOURCE.txt").read_text()
    recorded = COUNTS.findall(source)
    assert len(recorded) == len(re.findall(r"counts: \d+ queries", source)) > 0
    for name, queries, pairs, ratings, conflicts, grades in recorded:
        topics = next(folder.glob(f"topics.{name.split('.')[1]}*")) if tool == "trec" else None
        read = read_judgements(folder / name, queries=topics)
        read.require_text()
        assert (len(read), read.pairs.height) == (int(queries), int(pairs)), name
        assert (read.reading.ratings, read.reading.conflicts) == (int(ratings or pairs), int(conflicts or 0))
        assert set(read.pairs["grade"]) == set(map(float, grades.split(",")))


@pytest.mark.parametrize("name", ["qrels.test", "qrels.rel_level", "qrels.comment.test"])
def test_qrels_read_as_pytrec_eval_reads_them(data, name):
    read = read_judgements(data / "trec-eval" / name)
    with (data / "trec-eval" / name).open() as lines:
        assert dict(zip(read.ids, read.grades, strict=True)) == pytrec_eval.parse_qrel(lines)


def test_assessor_groups_are_combined(data):
    read = read_judgements(data / "trec-eval" / "qrels.comments.123")
    assert (len(read), read.pairs.height, read.reading.ratings, read.reading.conflicts) == (
        3,
        3734,
        10362,
        91,
    )
