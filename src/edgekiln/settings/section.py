"""What every part of the settings has in common."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from edgekiln.errors import suggest


def lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Word = BeforeValidator(lower)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any) -> Any:
        """A key with no value takes its default, and so does `auto` where the default is to choose."""
        if not isinstance(fields, dict):
            return fields
        for key in fields:
            if key not in cls.model_fields:
                raise ValueError(f'unknown setting "{key}". {suggest(str(key), cls.model_fields)}')
        return {
            key: value
            for key, value in fields.items()
            if value is not None and not (lower(value) == "auto" and cls.model_fields[key].default is None)
        }
