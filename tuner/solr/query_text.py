"""Keep users' text from meaning more to Solr than it should."""

import re

_SYNTAX = re.compile(r'[\\+\-!():^\[\]"{}~*?|&/]|(?<!\S)(?:AND|OR|NOT)(?!\S)')
_MACRO = re.compile(r"\$\{[^}]*\}*")


def has_syntax(text: str) -> bool:
    return _SYNTAX.search(text) is not None


def escape_syntax(text: str) -> str:
    """The text with Solr's operators made plain, and its words still apart."""
    return _SYNTAX.sub(r"\\\g<0>", text)


def without_macros(text: str) -> str:
    """The text with `${name}` made plain. Unlike `expandMacros=false`, this spares the handler's macros."""
    return _MACRO.sub(lambda macro: re.sub(r"(?<!\\)[{}]", r"\\\g<0>", macro[0]), text)
