import pytest

from tuner.solr.schema import Field, Schema


@pytest.mark.parametrize("title", ["titel", "titre", "nombre", "bezeichnung"])
def test_a_list_of_tags_is_not_taken_for_the_title(title):
    fields = [Field("sku", "string"), Field("tags", "text", multi_valued=True), Field(title, "text")]
    assert Schema("sku", {one.name: one for one in fields}).title_field == title
