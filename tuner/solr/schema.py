"""A collection's fields, read with no more than permission to search."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from tuner.errors import TunerError, suggest
from tuner.solr.client import Refused, Solr

Kind = Literal["text", "string", "number", "date", "other"]

_KINDS: dict[str, Kind] = {
    "TextField": "text",
    "SortableTextField": "text",
    "StrField": "string",
    "DatePointField": "date",
    "TrieDateField": "date",
    **{
        name: "number"
        for size in ("Int", "Long", "Float", "Double")
        for name in (f"{size}PointField", f"Trie{size}Field")
    },
}
_TITLE_WORDS = (
    "title",
    "titel",
    "titre",
    "titul",
    "titol",
    "name",
    "naam",
    "nombre",
    "headline",
    "subject",
    "label",
)


@dataclass(frozen=True)
class Field:
    """`documents` is how many hold the field, in one core; None where Solr does not count, as for numbers."""

    name: str
    kind: Kind
    indexed: bool = True
    stored: bool = True
    doc_values: bool = False
    multi_valued: bool = False
    documents: int | None = None


@dataclass(frozen=True)
class Schema:
    """`is_read` is false where Solr would not show its fields, so that any name has to be believed."""

    unique_key: str
    fields: Mapping[str, Field]
    patterns: Mapping[str, Field] = field(default_factory=dict)
    is_read: bool = True

    def require(self, name: str) -> Field:
        """The named field, or an error that names the nearest real one."""
        if name in self.fields:
            return self.fields[name]
        for pattern in sorted(self.patterns, key=len, reverse=True):
            if fnmatchcase(name, pattern) and self.patterns[pattern].indexed:
                return replace(self.patterns[pattern], name=name)
        raise TunerError(f'The collection has no field "{name}". {suggest(name, self.fields)}')

    @property
    def title_field(self) -> str | None:
        """The stored field that best tells a person which document this is."""
        readable = [
            one
            for one in self.fields.values()
            if one.kind in ("text", "string") and one.stored and one.documents != 0
            if one.name != self.unique_key and not one.name.startswith("_")
        ]

        def rank(one: Field) -> tuple[int, bool, bool, int]:
            named = (place for place, word in enumerate(_TITLE_WORDS) if word in one.name.lower())
            return next(named, len(_TITLE_WORDS)), one.kind != "text", one.multi_valued, len(one.name)

        return min(readable, key=rank).name if readable else None


def read_schema(solr: Solr, id_field: str | None = None) -> Schema:
    """Ask Luke, which a search-only user may do. Where it is closed, only `id_field` is known."""
    try:
        declared = solr.get("/admin/luke", {"show": "schema", "numTerms": 0})["schema"]
        held = solr.get("/admin/luke", {"numTerms": 0, "includeIndexFieldFlags": "false"}).get("fields", {})
    except Refused as refusal:
        if id_field is None:
            raise TunerError(
                f"{refusal} If it must stay closed, name the uniqueKey with --id-field."
            ) from None
        return Schema(
            id_field, {id_field: Field(id_field, "string")}, {"*": Field("*", "text")}, is_read=False
        )

    def describe(name: str, about: Mapping[str, Any], documents: int | None) -> Field:
        type_class = declared["types"].get(about.get("type"), {}).get("className", "").rpartition(".")[2]
        flags = about.get("flags") or about.get("schema") or ""
        kind = _KINDS.get(type_class, "other")
        return Field(name, kind, "I" in flags, "S" in flags, "D" in flags, "M" in flags, documents)

    fields = {name: describe(name, about, 0) for name, about in declared["fields"].items()}
    fields |= {name: describe(name, about, about.get("docs")) for name, about in held.items()}
    patterns = {name: describe(name, about, 0) for name, about in declared.get("dynamicFields", {}).items()}
    key = id_field or declared.get("uniqueKeyField")
    if not key:
        raise TunerError(
            f"{solr.url} has no uniqueKey. Name the field that holds the judged ids with --id-field."
        )
    schema = Schema(key, dict(sorted(fields.items())), patterns)
    schema.require(key)
    return schema
