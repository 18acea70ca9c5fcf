"""A configset's files, from a folder or made for inferred fields."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tuner.errors import TunerError
from tuner.solr.bundled import CONFIGSETS
from tuner.solr.indexing.fields import NewField
from tuner.tables import FilePath

INFERRED_SCHEMA = "tuner-inferred"
MAX_BYTES = 200 * 2**20
_CONFIG, _SCHEMA = "solrconfig.xml", "managed-schema.xml"


@dataclass(frozen=True)
class Configset:
    """What to upload (`files`, by path), or the `name` under which the server may hold it, or both."""

    name: str | None
    files: dict[str, bytes] | None


def zipped(files: dict[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packing:
        for path, content in files.items():
            packing.writestr(path, content)
    return archive.getvalue()


def find_configset(given: FilePath) -> Configset:
    """A folder, or else one of tuner's by name, or else one that the server holds."""
    folder, name = Path(given).expanduser(), str(given)
    is_name = isinstance(given, str) and name == folder.name
    if conf := _conf_folder(folder):
        return Configset(None, _read_files(conf))
    if not is_name:
        raise TunerError(f"{given}: there is no {_CONFIG} in it, or in its conf/. Give a configset's folder.")
    conf = _conf_folder(CONFIGSETS / name)
    return Configset(name, _read_files(conf) if conf else None)


def bundled_names() -> list[str]:
    return [folder.name for folder in CONFIGSETS.iterdir() if _conf_folder(folder)]


def inferred_configset(fields: Sequence[NewField]) -> Configset:
    """The `english` configset with these fields, and with equal boosts on those of text."""
    files = _read_files(CONFIGSETS / "english" / "conf")
    schema, config = ElementTree.fromstring(files[_SCHEMA]), ElementTree.fromstring(files[_CONFIG])
    for field in fields:
        ElementTree.SubElement(schema, "field", field.attributes())
    searched = " ".join(field.name for field in fields if field.type == "text")
    for defaults in config.iterfind("requestHandler/lst[@name='defaults']"):
        ElementTree.SubElement(defaults, "str", name="qf").text = searched or "id"
    for name, tree in ((_SCHEMA, schema), (_CONFIG, config)):
        ElementTree.indent(tree)
        files[name] = ElementTree.tostring(tree, "utf-8", xml_declaration=True)
    return Configset(None, files)


def _conf_folder(folder: Path) -> Path | None:
    return next((each for each in (folder / "conf", folder) if (each / _CONFIG).is_file()), None)


def _read_files(conf: Path) -> dict[str, bytes]:
    paths = {path.relative_to(conf): path for path in sorted(conf.rglob("*")) if path.is_file()}
    visible = {name: path for name, path in paths.items() if not any(part[0] == "." for part in name.parts)}
    if sum(path.stat().st_size for path in visible.values()) > MAX_BYTES:
        raise TunerError(f"{conf} holds over {MAX_BYTES // 2**20} MB. Keep only Solr's configuration in it.")
    return {name.as_posix(): path.read_bytes() for name, path in visible.items()}
