"""Registered versions: how they are named, found and laid out."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from edgekiln.errors import RegistryError, one_line, suggest
from edgekiln.registry.client import if_present, registry_uri
from edgekiln.registry.location import relocated
from edgekiln.runtime.manifest import Record

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion

CHAMPION = "champion"
CHALLENGER = "challenger"

HASH_TAG = "bundle_hash"
ENGINES_TAG = "engines"
ROLLBACK_TAG = "rolled_back_to"
SEEN_FILE = "trained_on.json"
"""In the project folder: the hashes of the training images."""
GRAPH_FOLDER = "graph"
TRAINING_FOLDER = "training"
PROJECT_FOLDER = "project"


class Listed(Record):
    """An engine, as its version lists it."""

    target: str
    precision: str
    status: str
    ms: float | None

    @property
    def path(self) -> str:
        return f"engines/{self.target}-{self.precision}"


@dataclass(frozen=True)
class Version:
    client: MlflowClient
    entity: ModelVersion

    @property
    def number(self) -> int:
        return int(self.entity.version)  # A string from a server, an int from a database.

    def __str__(self) -> str:
        return f"{self.entity.name}/{self.number}"

    @property
    def engines(self) -> list[Listed]:
        if ENGINES_TAG not in self.entity.tags:
            raise RegistryError(f"{self} was not registered by edgekiln, and has no engines. Name another version.")
        return TypeAdapter(list[Listed]).validate_json(self.entity.tags[ENGINES_TAG])

    def download(self, path: str, into: Path) -> Path:
        from mlflow.artifacts import download_artifacts
        from mlflow.exceptions import MlflowException

        root = self.client.get_model_version_download_uri(self.entity.name, str(self.number))
        root = relocated(root, registry_uri(self.client))
        try:
            return Path(download_artifacts(f"{root}/{path}", dst_path=str(into), tracking_uri=self.client.tracking_uri))
        except (MlflowException, OSError) as error:
            raise RegistryError(
                f"cannot fetch {path} of {self} ({one_line(error, 200)}). Check the registry's artifact store."
            ) from error

    def set_alias(self, alias: str) -> None:
        name = self.entity.name
        self.client.set_registered_model_alias(name, alias, str(self.number))
        if alias == CHAMPION and aliases(self.client, name).get(CHALLENGER, math.inf) <= self.number:
            self.client.delete_registered_model_alias(name, CHALLENGER)

    def promote(self) -> None:
        """By hand. Going back to an older version holds until the next promotion."""
        back = self.number < aliases(self.client, self.entity.name).get(CHAMPION, 0)
        self.client.set_registered_model_tag(self.entity.name, ROLLBACK_TAG, self.number if back else "")
        self.set_alias(CHAMPION)


def aliases(client: MlflowClient, name: str) -> dict[str, int]:
    return {alias: int(number) for alias, number in client.get_registered_model(name).aliases.items()}


def resolve(client: MlflowClient, address: str, default_alias: str = CHAMPION) -> Version:
    """`address` is NAME, NAME@ALIAS or NAME/VERSION."""
    parts = re.fullmatch(r"(?:models:/)?([^@/]+)(?:@([^@/]+)|/(\d+))?", address)
    if not parts:
        raise RegistryError(f'"{address}" is not a model\'s address. Write NAME, NAME@ALIAS or NAME/VERSION.')
    name, alias, number = parts.groups()
    if if_present(lambda: client.get_registered_model(name)) is None:
        known = [model.name for model in client.search_registered_models(max_results=100)]
        cure = suggest(name, known) if known else "Register one with `dvc repro`."
        raise RegistryError(f'the registry has no model "{name}". {cure}')
    if number is None:
        named = aliases(client, name)
        number = named.get(alias := alias or default_alias)
        if number is None:
            others = f"Its aliases are {', '.join(sorted(named))}; use one" if named else f"Use {name}/VERSION"
            raise RegistryError(f'"{name}" has no alias "{alias}". {others}, or set one with `edgekiln promote`.')
    entity = if_present(lambda: client.get_model_version(name, str(number)))
    if entity is None:
        raise RegistryError(f'"{name}" has no version {number}. Use {name}@{CHAMPION}, or see the list in `mlflow ui`.')
    return Version(client, entity)
