import csv
import io
import unicodedata

import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.judgement_files import DICE, GRADES, LAYOUTS, PAIRS, QRELS, TOPICS
from tuner import convert
from tuner.errors import TunerError
from tuner.judgements import QUERY_COLUMNS, Judgements, Query, as_judgements, query_cells, read_judgements
from tuner.tables import frame_of, write_csv

AWKWARD = (
    "query_id,query,doc_id,grade,fq,weight,group\n"
    "007,=sum,-5,1,-kind:hat,0.25,@home\n"
    "-2,+tent -peg,=A1,2,,3,\n"
    "3,+tent -peg,x,2,,3,\n"
    "4,true,x,0,,,007\n"
    "5,3/4,x,1,,,\n"
)
FIRST_FILES = {name: content for name, (_, content) in LAYOUTS.items()} | {
    "dice": DICE,
    "qrels": QRELS,
    "awkward": AWKWARD,
    "numbers as queries": "query,doc_id,grade\n007,a,1\n1e5,a,1\nfalse,a,1\n'tis,a,1\n",
    "query strings": "rating,docid,positive,negative\n3,5,tent,peg & pole\n1,5,tent,\n",
}


def as_excel_saves(text):
    def cell(value):
        if value in ("true", "false"):
            return value.upper()
        try:
            return f"{float(value):g}".replace(".", ",")
        except ValueError:
            return "03-Apr" if value == "3/4" else value

    saved = io.StringIO()
    csv.writer(saved, delimiter=";").writerows(map(cell, row) for row in csv.reader(io.StringIO(text)))
    return saved.getvalue().encode("cp1252")


@pytest.mark.parametrize("resave", [str.encode, as_excel_saves])
@pytest.mark.parametrize("name", FIRST_FILES)
def test_a_sheet_of_further_pairs_joins_the_same_queries(write, name, resave):
    first = write(FIRST_FILES[name])
    before = read_judgements(first)
    rows = [
        [*query_cells(query).values(), doc_id, grade, "=title"]
        for query in reversed(before.queries)
        for doc_id, grade in (("-new", 2), ("still unrated", None))
    ]
    write_csv(sheet := io.StringIO(), frame_of([*QUERY_COLUMNS, "doc_id", "grade", "title"], rows))
    after = read_judgements([first, write(resave(sheet.getvalue()), "more.csv")])
    assert [query.grades for query in after.queries] == [{**grades, "-new": 2} for grades in before.grades]
    assert list(map(query_cells, after.queries)) == list(map(query_cells, before.queries))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("tent,5,3\nhat,6,1\n", {"format": "wide"}),
        (
            "Artikel;Frage;Note\n5;tent;1\n",
            {"query_column": "Frage", "doc_column": "1", "grade_column": "Note"},
        ),
        ("query,doc_id,clicks\ntent,5,70\n", {"all_relevant": True, "encoding": "cp1251"}),
    ],
)
def test_options_for_the_first_file_leave_a_further_sheet_alone(write, tmp_path, content, options):
    first, sheet = write(content), tmp_path / "more.csv"
    cells = query_cells(read_judgements(first, **options).queries[0])
    write_csv(sheet, frame_of([*cells, "doc_id", "grade"], [[*cells.values(), "é", 0]]), bom=True)
    grades = read_judgements([first, sheet], **options).grades[0]
    assert (grades["5"], grades["é"]) == (1, 0)


def test_a_query_that_a_spreadsheet_made_unrecognisable_is_named(write, caplog):
    sheet = write(",".join([*QUERY_COLUMNS, "doc_id", "grade"]) + "\n03-Apr,03-Apr,,,1,03-Apr,b,1\n", "more")
    read_judgements([write("query,doc_id,grade\n3/4,a,1\n"), sheet])
    assert 'no earlier file has: 1 ("03-Apr")' in caplog.text


def test_a_sheet_that_nobody_filled_in_is_named(write, caplog):
    read_judgements([write(QRELS), write("query_id,doc_id,grade\n1,new,\n", "more.csv")])
    assert 'Files without any grade: 1 ("more.csv")' in caplog.text


def test_a_sheet_with_text_joins_qrels_that_have_topics(write):
    more = write("query_id,query,doc_id,grade\n2,1984,new,1\n9,tent,5,1\n", "more.csv")
    merged = read_judgements([write(QRELS), more], queries=write(TOPICS["top"], "topics"))
    assert [(query.text, len(query.grades)) for query in merged.queries] == [
        ("rain jacket", 3),
        ("1984", 3),
        ("tent", 1),
    ]
    assert merged.format == "trec+plain"


def test_topics_leave_a_file_with_its_own_texts_alone(write):
    other = write("qid,query,doc_id,grade\n1,tent,5,1\n", "other")
    topics = write(TOPICS["tsv"], "topics")
    merged = read_judgements([write(QRELS), other], queries=topics, combine="max")
    assert [query.text for query in merged.queries] == ["rain jacket", "1984", "tent"]
    assert merged.reading.options == {"queries": str(topics), "combine": "max"}
    assert read_judgements(other, **merged.reading.options).queries[0].text == "tent"


def test_files_that_number_their_queries_differently_merge_by_text(write):
    one = write("qid,query,doc_id,grade\n1,tent,a,1\n2,hat,a,1\n", "one")
    two = write("qid,query,doc_id,grade\n1,hat,b,1\n2,rope,b,1\n", "two")
    merged = read_judgements([one, two, one])
    assert [(query.id, query.text, *query.grades) for query in merged.queries] == [
        ("1", "tent", "a"),
        ("2", "hat", "a", "b"),
        ("2 #2", "rope", "b"),
    ]
    assert merged.reading.ratings == 4


@pytest.mark.parametrize(
    ("rule", "grade"), [(None, 1), ("mean", 1.5), ("min", 0), ("max", 3), ("first", 2), ("last", 1)]
)
def test_repeated_pairs_combine_by_the_stated_rule(write, caplog, rule, grade):
    content = "query,doc_id,grade\ntent,a,2\nhat,a,1\ntent,a,3\ntent,a,0\ntent,a,1\ntent,a,\nhat,a,1\n"
    read = read_judgements(write(content), combine=rule)
    assert read.grades == [{"a": grade}, {"a": 1}]
    assert (read.reading.conflicts, read.reading.ratings, read.reading.unrated) == (1, 6, 1)
    assert "conflict: 1 " in caplog.text
    assert f"rule {rule or 'median'}" in caplog.text


def test_a_pair_that_qrels_left_unjudged_takes_a_later_grade(write):
    files = [write("1 0 a -1\n1 0 b -1\n"), write("query_id,doc_id,grade\n1,a,2\n", "more")]
    assert read_judgements(files).grades == [{"a": 2, "b": -1}]


def test_groups_are_given_or_follow_the_spelling(write):
    content = "query,doc_id,grade,group\nRed  Hat,a,1,\nred hat,a,1,\ncap,a,1,headwear\nCAP,a,1,\n"
    assert read_judgements(write(content)).groups == ("red hat", "red hat", "headwear", "headwear")


def test_accents_and_spaces_are_one_however_they_were_stored(write):
    other = unicodedata.normalize("NFD", "café\u00a0noir")
    read = read_judgements(write(f"query,doc_id,grade\ncafé noir,a,1\n{other},b,1\n"))
    assert (read.ids, read.grades) == (("café noir",), [{"a": 1, "b": 1}])


@pytest.mark.parametrize(
    "data",
    [
        GRADES,
        {1984 if key == "1984" else key: docs for key, docs in GRADES.items()} | {"tent": {}},
        pd.DataFrame(PAIRS, columns=["query", "doc_id", "relevance"]),
        pl.DataFrame(PAIRS, schema=["query", "doc_id", "score"], orient="row"),
        Judgements(Query(text, text, docs) for text, docs in GRADES.items()),
    ],
)
def test_data_in_memory_equals_its_file(write, data):
    from_file, given = read_judgements(write(LAYOUTS["csv"][1])), as_judgements(data)
    assert (given.queries, given.groups, given.digest()) == (
        from_file.queries,
        from_file.groups,
        from_file.digest(),
    )
    assert given.pairs.equals(from_file.pairs)


def test_ids_in_memory_become_text_and_grades_must_be_numbers():
    assert as_judgements({1: {42: 3}}).queries == (Query("1", "1", {"42": 3}),)
    for bad in ({"tent": {"a": "high"}}, {"tent": ["a"]}, {"tent": {"a": float("nan")}}, {}):
        with pytest.raises(TunerError, match="doc id: grade"):
            as_judgements(bad)


def test_a_part_keeps_the_scale_of_the_whole_and_has_its_own_digest():
    whole = as_judgements(GRADES)
    part = whole.take([False, True])
    assert (part.ids, part.judged().grades.tolist(), part.judged().scale.top) == (("1984",), [2, 0], 3)
    assert whole.take([1]).digest() == part.digest() != whole.digest()
    assert len(whole.take([])) == 0


TEXT = (
    st.text(st.sampled_from(list("ab07 ,;|&=+-@#%'\"\\\né")), min_size=1, max_size=7)
    .map(str.strip)
    .filter(bool)
)
QUERY = st.builds(
    Query,
    id=TEXT,
    text=TEXT,
    grades=st.dictionaries(TEXT, st.sampled_from([-1, 0, 0.7, 3, 1.125]), min_size=1, max_size=3),
    filters=st.lists(TEXT, max_size=2).map(tuple),
    params=st.lists(st.tuples(TEXT, TEXT), max_size=2).map(tuple),
    weight=st.sampled_from([1, 0.1, 1200]),
    group=st.just("") | TEXT,
)


@settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(queries=st.lists(QUERY, min_size=1, max_size=4, unique_by=lambda query: query.id))
def test_any_queries_survive_conversion_to_csv(write, queries):
    assert read_judgements(write(convert(Judgements(queries), "csv"))).queries == tuple(queries)
