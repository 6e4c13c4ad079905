"""Reads a settings file, and turns each fault into one line."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from edgekiln.errors import SettingsError, one_line
from edgekiln.settings.section import Section

Settings = TypeVar("Settings", bound=Section)


def read_settings(path: Path, schema: type[Settings]) -> Settings:
    try:
        # DVC's parser, so that both read the same values.
        fields = YAML(typ="safe").load(path.read_bytes())
    except FileNotFoundError as error:
        raise SettingsError(
            f"{path}: no such file. Run this in a project, or make one with `edgekiln init`."
        ) from error
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{path}{line}: not valid YAML ({error.problem}). Mend that line.") from error
    except YAMLError as error:
        raise SettingsError(f"{path}: not valid YAML ({one_line(error)}). Save it as UTF-8.") from error
    return validate(fields or {}, schema, str(path))


def validate(fields: Any, schema: type[Settings], where: str) -> Settings:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        if fault["type"] == "value_error":
            reason = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            reason = "missing. Add it."
        elif fault["type"] == "string_type":
            reason = f"{fault['input']!r} is not text. Put it in quotes."
        elif fault["type"] == "model_type":
            reason = f"{fault['input']!r} is not a section. Write `key: value` lines."
        else:
            reason = f"{fault['input']!r} is not allowed. {fault['msg']}."
        raise SettingsError(f"{where}{', ' + key if key else ''}: {reason}") from error
