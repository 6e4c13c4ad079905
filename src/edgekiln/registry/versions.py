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
from edgekiln.registry.history import history, previous_champion, record_promotion
from edgekiln.registry.location import relocated
from edgekiln.registry.measurements import Measurement, measurements_in
from edgekiln.runtime.manifest import Record
from edgekiln.settings.schema import Release

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion

CHAMPION = "champion"
CHALLENGER = "challenger"

HASH_TAG = "bundle_hash"
ENGINES_TAG = "engines"
RELEASE_TAG = "release"
ROLLBACK_TAG = "rolled_back_to"
SEEN_FILE = "trained_on.json"
"""In the project folder: the hashes of the training images."""
ENGINES_FOLDER = "engines"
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
        return f"{ENGINES_FOLDER}/{self.target}-{self.precision}"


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
        passed = {(one.target, one.precision) for one in self.measurements if one.verdict == "verified"}
        return [
            engine.model_copy(update={"status": "verified"}) if (engine.target, engine.precision) in passed else engine
            for engine in TypeAdapter(list[Listed]).validate_json(self.entity.tags[ENGINES_TAG])
        ]

    @property
    def measurements(self) -> list[Measurement]:
        return measurements_in(self.entity.tags)

    @property
    def release(self) -> Release:
        """The settings that it was built under."""
        return Release.model_validate_json(self.entity.tags.get(RELEASE_TAG, "{}"))

    def record(self, measurement: Measurement) -> None:
        """Timing alone leaves the device's earlier verdict as it was."""
        earlier = next((one for one in self.measurements if one.tag == measurement.tag), None)
        if earlier and earlier.verdict and not measurement.verdict:
            measurement = earlier.model_copy(update={"latency": measurement.latency})
        name = self.entity.name
        self.client.set_model_version_tag(name, str(self.number), measurement.tag, measurement.model_dump_json())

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

    def challenge(self) -> None:
        self.client.set_registered_model_alias(self.entity.name, CHALLENGER, str(self.number))

    def crown(self, reason: str, undoes: bool = False) -> None:
        name = self.entity.name
        before = aliases(self.client, name)
        self.client.set_registered_model_alias(name, CHAMPION, str(self.number))
        if before.get(CHAMPION) != self.number:
            change = {"version": self.number, "replaced": before.get(CHAMPION), "reason": reason, "undoes": undoes}
            record_promotion(self.client, name, **change)
        if before.get(CHALLENGER, math.inf) <= self.number:
            self.client.delete_registered_model_alias(name, CHALLENGER)

    def promote(self, undoes: bool = False) -> None:
        """By hand. Going back holds until the next promotion."""
        back = undoes or self.number < aliases(self.client, self.entity.name).get(CHAMPION, 0)
        self.client.set_registered_model_tag(self.entity.name, ROLLBACK_TAG, self.number if back else "")
        self.crown("rolled back" if back else "promoted by hand", undoes)


def roll_back(client: MlflowClient, address: str) -> Version:
    name = known_model(client, address)
    if name != address.removeprefix("models:/"):
        raise RegistryError(f"--rollback finds the version itself. Give the name alone, or promote {address}.")
    if (number := previous_champion(history(client, name))) is None:
        raise RegistryError(f'"{name}" has no earlier champion on record. Name a version: {name}/VERSION.')
    version = resolve(client, f"{name}/{number}")
    version.promote(undoes=True)
    return version


def known_model(client: MlflowClient, address: str) -> str:
    name, _, _ = parse_address(address)
    if if_present(lambda: client.get_registered_model(name)) is None:
        known = [model.name for model in client.search_registered_models(max_results=100)]
        cure = suggest(name, known) if known else "Register one with `dvc repro`."
        raise RegistryError(f'the registry has no model "{name}". {cure}')
    return name


def aliases(client: MlflowClient, name: str) -> dict[str, int]:
    return {alias: int(number) for alias, number in client.get_registered_model(name).aliases.items()}


def parse_address(address: str, default_alias: str = CHAMPION) -> tuple[str, str, int | None]:
    """NAME, NAME@ALIAS or NAME/VERSION, as the name, the alias and the number."""
    parts = re.fullmatch(r"(?:models:/)?([^@/]+)(?:@([^@/]+)|/(\d+))?", address)
    if not parts:
        raise RegistryError(f'"{address}" is not a model\'s address. Write NAME, NAME@ALIAS or NAME/VERSION.')
    return parts[1], parts[2] or default_alias, int(parts[3]) if parts[3] else None


def resolve(client: MlflowClient, address: str, default_alias: str = CHAMPION) -> Version:
    name, (_, alias, number) = known_model(client, address), parse_address(address, default_alias)
    if number is None:
        named = aliases(client, name)
        number = named.get(alias)
        if number is None:
            others = f"Its aliases are {', '.join(sorted(named))}; use one" if named else f"Use {name}/VERSION"
            raise RegistryError(f'"{name}" has no alias "{alias}". {others}, or set one with `edgekiln promote`.')
    entity = if_present(lambda: client.get_model_version(name, str(number)))
    if entity is None:
        raise RegistryError(f'"{name}" has no version {number}. Use {name}@{CHAMPION}, or see the list in `mlflow ui`.')
    return Version(client, entity)
