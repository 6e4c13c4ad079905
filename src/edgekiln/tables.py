"""Tables map a name to code that is imported only when it is asked for."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from edgekiln.errors import SettingsError, suggest


def require(table: Mapping[str, object], kind: str, name: str) -> str:
    if name not in table:
        raise SettingsError(f'unknown {kind} "{name}". {suggest(name, table)}')
    return name


def lookup(table: Mapping[str, str], kind: str, name: str) -> Any:
    """Import the `module` or `module:attribute` that `table` gives for `name`."""
    return resolve_name(table[require(table, kind, name)])
