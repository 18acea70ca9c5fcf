"""Sends documents to a collection, and asks which it holds already."""

from collections.abc import Sequence
from contextlib import suppress

import orjson
import polars as pl

from tuner.errors import TunerError
from tuner.progress import progress
from tuner.solr.client import Refused, Solr
from tuner.solr.indexing.collections import ADMIN_SECONDS
from tuner.solr.indexing.configsets import INFERRED_SCHEMA
from tuner.solr.indexing.fields import NewField

# Solr ranks equal scores in the order of arrival. Up to this many documents go one request after another,
# so that the same file always gives the same rankings; beyond it, Solr's merges would shuffle them anyway.
ORDERED_DOCUMENTS = 50_000
_BATCH_BYTES = 2**21
_IDS_PER_REQUEST = 2000


def schema_is_inferred(solr: Solr) -> bool:
    with suppress(Refused):
        return solr.get("/schema/name").get("name") == INFERRED_SCHEMA
    return False


def guesses_fields(solr: Solr) -> bool:
    """Whether the collection may be schemaless. A Solr that will not say is left to refuse for itself."""
    with suppress(Refused):
        return b"AddSchemaFields" in orjson.dumps(solr.get("/config"))
    return True


def add_fields(solr: Solr, fields: Sequence[NewField]) -> None:
    body = orjson.dumps({"add-field": [field.attributes() for field in fields]})
    solr.request("POST", f"{solr.url}/schema", data=body, timeout=ADMIN_SECONDS, repeatable=False)


def held_ids(solr: Solr, key: str, ids: pl.Series) -> pl.Series:
    """Those of `ids` that the collection holds. Real-time get sees past filters, and sees the uncommitted."""

    def ask(start: int) -> list[str]:
        answer = solr.request("POST", f"{solr.url}/get", {"ids": ",".join(escaped[start:][:size]), "fl": key})
        return [str(document[key]) for document in answer["response"]["docs"]]

    # `${` would start a macro.
    escaped, size = ids.str.replace_all(r"[\\,{]", r"\$0"), _IDS_PER_REQUEST
    found = solr.map(ask, range(0, len(ids), size), "Looking for ids that the collection holds")
    return pl.Series([one for batch in found for one in batch], dtype=pl.String)


def send_documents(solr: Solr, documents: pl.DataFrame) -> None:
    """Add the documents, whose first column is the id, and commit."""
    size = max(1, int(_BATCH_BYTES * documents.height / max(1, documents.estimated_size())))
    batches = list(documents.iter_slices(min(size, 5000)))

    def send(batch: pl.DataFrame) -> None:
        _update(solr, _as_json(batch))

    if documents.height > ORDERED_DOCUMENTS:
        solr.map(send, batches, "Indexing")
    else:
        with progress("Indexing", len(batches)) as advance:
            for batch in batches:
                send(batch)
                advance()
    with progress("Committing"):
        _update(solr, b'{"commit": {}}')


def _update(solr: Solr, body: bytes) -> None:
    try:
        solr.request("POST", f"{solr.url}/update", data=body, timeout=ADMIN_SECONDS)
    except Refused as refusal:
        if refusal.status != 400:
            raise
        raise TunerError(f"Solr refused a document: {refusal.reason}. Mend it, or the schema.") from None


def _as_json(batch: pl.DataFrame) -> bytes:
    body = batch.write_json().encode()
    # A schemaless Solr would guess a type from a null. No text holds these bytes: its quotes are escaped.
    for cells in batch:
        for nothing in [b"[]"] * (cells.dtype == pl.List) + [b"null"] * cells.has_nulls():
            body = body.replace(b"," + orjson.dumps(cells.name) + b":" + nothing, b"")
    return body
