"""One model's folder becomes one version, once."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from edgekiln.files import value_hash
from edgekiln.registry.card import CARD, MOST_CHARACTERS, model_card
from edgekiln.registry.client import get_or_create
from edgekiln.registry.flavor import OPENCV, write_flavor
from edgekiln.registry.runs import PARENT, log_training, log_values, upload
from edgekiln.registry.versions import (
    ENGINES_FOLDER,
    ENGINES_TAG,
    GRAPH_FOLDER,
    HASH_TAG,
    PROJECT_FOLDER,
    RELEASE_TAG,
    TRAINING_FOLDER,
    Listed,
    Version,
)
from edgekiln.release.outputs import ModelFolder, read_training
from edgekiln.runtime.bundle import copy_bundle, write_manifest
from edgekiln.runtime.manifest import Manifest
from edgekiln.runtime.parts import searches
from edgekiln.settings.plans import RegisterPlan
from edgekiln.settings.schema import TERMS

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run


def bundle_hash(name: str, model: ModelFolder, targets: list[str]) -> str:
    """Timings and lineage stay out of it, so the same engines are the same version."""
    engines = sorted(
        (m.target, m.precision, sorted(m.checksums.items()), m.unknown_below, m.model_dump_json(include={"alarms"}))
        for m in model.bundles(targets).values()
    )
    training = read_training(model.train)
    return value_hash([name, training.model, training.data_hash, engines])


def publish(
    client: MlflowClient,
    plan: RegisterPlan,
    model: ModelFolder,
    pipeline: Run,
    lineage: dict[str, Any],
    snapshot: Path,
) -> Version:
    name, bundles = plan.name, model.bundles(plan.targets)
    run = _log_model(client, model, list(bundles.values()), pipeline, lineage)
    digest = bundle_hash(name, model, plan.targets)
    get_or_create(lambda: client.get_registered_model(name), lambda: client.create_registered_model(name))
    for entity in client.search_model_versions(f"tags.{HASH_TAG} = '{digest}'"):
        if entity.name == name:
            return Version(client, entity)

    training = read_training(model.train)
    lineage = training.model_dump(exclude={"key", "model", "sources"}) | lineage | {"mlflow_run": run.info.run_id}
    card = model_card(name, training, model.scores(), list(bundles.values()))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, CARD).write_text(card, "utf-8")
        runtimes = {manifest.target for manifest in bundles.values()}
        write_flavor(Path(scratch), ENGINES_FOLDER, runtimes | ({OPENCV} if searches(model.export) else set()))
        shutil.copytree(model.export, Path(scratch, GRAPH_FOLDER))
        shutil.copytree(model.train, Path(scratch, TRAINING_FOLDER))
        shutil.copytree(snapshot, Path(scratch, PROJECT_FOLDER))
        for bundle, manifest in bundles.items():
            copy = Path(scratch, _listed(manifest).path)
            copy_bundle(bundle, copy)
            libraries = training.libraries | manifest.lineage["libraries"]
            write_manifest(copy, manifest.model_copy(update={"lineage": lineage | {"libraries": libraries}}))
        source = upload(client, run, Path(scratch), f"versions/{digest[:16]}")
    # The version comes last and with its tags, so it never exists without its files.
    tags = {
        HASH_TAG: digest,
        ENGINES_TAG: to_json([_listed(manifest) for manifest in bundles.values()]).decode(),
        RELEASE_TAG: plan.release.model_dump_json(include={"max_accuracy_drop", *TERMS}),
        "model": training.model,
        "data_hash": training.data_hash,
    }
    entity = client.create_model_version(name, source, run.info.run_id, tags, description=card[:MOST_CHARACTERS])
    return Version(client, entity)


def _listed(manifest: Manifest) -> Listed:
    ms = manifest.latency.ms if manifest.latency else None
    return Listed(target=manifest.target, precision=manifest.precision, status=manifest.status, ms=ms)


def _log_model(
    client: MlflowClient, model: ModelFolder, engines: list[Manifest], pipeline: Run, lineage: dict[str, Any]
) -> Run:
    run = log_training(client, pipeline.info.experiment_id, model.train)
    figures = {f"fp32/{split}": score.value for split, score in model.scores().items()}
    for engine in engines:
        prefix = f"{engine.target}-{engine.precision}"
        figures |= {f"{prefix}/{split}": score.value for split, score in engine.metrics.items()}
        figures[f"{prefix}/size_bytes"] = engine.size_bytes
        if engine.latency:
            figures[f"{prefix}/latency_ms"] = engine.latency.ms
    # A model that DVC did not train again stays under the pipeline run that trained it.
    first_time = PARENT not in run.data.tags
    if first_time:
        upload(client, run, model.evaluate, "evaluate")
    tags = {PARENT: pipeline.info.run_id, **lineage} if first_time else {}
    changed = [(key, value, 0) for key, value in figures.items() if run.data.metrics.get(key) != value]
    log_values(client, run, {}, tags, changed)
    client.set_terminated(run.info.run_id, end_time=run.info.end_time)
    return run
