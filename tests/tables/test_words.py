from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from tuner.tables import Source, parse_words

LINES = st.lists(st.sampled_from(["", " ", "\t ", "# note", "a b", " a\tb  c", "a"]), min_size=1, max_size=12)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(LINES, st.integers(1, 20))
def test_parts_of_any_size_give_the_words_and_lines_of_a_plain_split(lines, part_bytes):
    with patch("tuner.tables.words._PART_BYTES", part_bytes):
        parts = list(parse_words(Source("t", "\n".join(lines).encode()), ["first", "second"]))
    found = [(line, *row) for part in parts for line, row in zip(part.lines, part.frame.rows(), strict=True)]
    assert found == [
        (number, *[*line.split(), None][:2])
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.startswith("#")
    ]
