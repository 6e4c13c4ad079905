"""The errors that users see: one line with the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class EdgekilnError(Exception):
    """A fault that the user can mend."""


class SettingsError(EdgekilnError):
    pass


class DataError(EdgekilnError):
    pass


class MissingSourceError(DataError):
    pass


class UndecidedError(DataError):
    """A source that reads in more than one way. A setting can decide."""


class ImageError(DataError):
    pass


class TrainingError(EdgekilnError):
    pass


class ExportError(EdgekilnError):
    pass


class BundleError(EdgekilnError):
    pass


class RegistryError(EdgekilnError):
    pass


class UnreachableError(RegistryError):
    """A server that is down or out of reach, unlike one that refuses."""


class ClusterError(EdgekilnError):
    pass


class UnavailableError(EdgekilnError):
    """This machine lacks the package or the hardware."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The cure for an unknown name: the nearest known one, or all of them."""
    by_lower = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower(), by_lower, n=1):
        return f'Did you mean "{by_lower[close[0]]}"?'
    return f"Choose from: {', '.join(sorted(by_lower.values()))}."


def one_line(error: BaseException, limit: int = 300) -> str:
    """A library's message, fit to quote inside ours."""
    return (" ".join(str(error).split()) or type(error).__name__)[:limit].rstrip(".")


def root_cause(error: BaseException | None) -> str | None:
    """The system error behind a network library's: "Connection refused" where the outer ones say a page."""
    while error is not None:
        if isinstance(error, OSError) and isinstance(error.strerror, str):
            return error.strerror
        error = error.__cause__ or error.__context__
    return None
