"""What a recipe changes in its architecture. Trained weights load only into the same design."""

from typing import Annotated, Any, Literal

from pydantic import Field

from edgekiln.settings.section import Section, Word


class Design(Section):
    """None keeps the architecture's own."""

    system: Annotated[str, Word] | None = None
    """What a task other than classification builds around the architecture."""
    conditional: bool = True
    embedding: Annotated[int, Field(ge=8, le=2048)] = 500
    activation: Annotated[Literal["relu", "sigmoid", "tanh", "swish"], Word] | None = None
    pooling: Annotated[Literal["max", "average", "l2"], Word] | None = None
    dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    head: Annotated[Literal["softmax", "svm"], Word] | None = None
    spatial_transformer: bool = False
    ensemble: Annotated[tuple[str, ...], Field(max_length=32)] = ()
    """The members beside `architecture`."""
    shuffle: bool = True
    bypass: Annotated[Literal["none", "simple", "complex"], Word] = "none"
    shortcut: Annotated[Literal["residual", "none", "highway"], Word] = "residual"
    two_towers: bool = False
    rbf: bool = False
    arguments: dict[str, Any] = Field(default_factory=dict)
    """For the constructor of a user's own module."""

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Design":
        return cls(**{key: settings[key] for key in cls.model_fields if key in settings})
