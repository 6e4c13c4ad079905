"""Loads TensorRT or TensorRT-RTX, which have one API under two names, and hears their complaints."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from edgekiln.errors import one_line
from edgekiln.runtime.backends import missing_extra

ENGINE_FILE = "engine.plan"


@dataclass(frozen=True)
class Library:
    title: str
    module: str

    @property
    def target(self) -> str:
        return self.module.replace("_", "-")

    @property
    def api(self) -> Any:
        return import_module(self.module)

    @property
    def logger(self) -> Any:
        return _logger(self.api.ILogger)

    def obstacle(self) -> str | None:
        if find_spec(self.module) is None:
            return missing_extra(self.title, self.target)
        try:
            import_module(self.module)
        except (ImportError, OSError) as error:
            return f"{self.title} does not load: {one_line(error)}. Reinstall {self.target}."
        return None

    def cause(self) -> str:
        """Why a call returned None or False. It is the first of the gravest complaints, which are then forgotten."""
        complaints = dict(self.logger.complaints)
        self.logger.complaints.clear()
        return one_line(Exception(min(complaints, key=complaints.__getitem__, default="it gave no reason")))


@cache
def _logger(interface: Any) -> Any:
    """Each library keeps the first logger that it is given for the life of the process."""

    class Logger(interface):
        def __init__(self) -> None:
            interface.__init__(self)
            self.complaints: dict[str, int] = {}

        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(interface.WARNING):
                self.complaints[message] = int(severity)

    return Logger()
