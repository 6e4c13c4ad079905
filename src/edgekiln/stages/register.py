"""Mirrors the runs to MLflow, registers a version per recipe, and moves the aliases."""

import tempfile
from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.errors import RegistryError
from edgekiln.files import value_hash, write_json
from edgekiln.progress import note
from edgekiln.project.git import commit_id
from edgekiln.project.snapshot import write_snapshot
from edgekiln.registry.client import connect, writing
from edgekiln.registry.election import elect
from edgekiln.registry.location import project_uri
from edgekiln.registry.publish import bundle_hash, publish
from edgekiln.registry.runs import experiment_id, log_values, run_for
from edgekiln.registry.versions import CHAMPION, SEEN_FILE, aliases
from edgekiln.release.outputs import RECEIPT, ModelFolder, Receipt, Standing, read_training
from edgekiln.settings.plans import RegisterPlan


def register(plan: RegisterPlan, project: Path, dataset: Path, prepared: Path, models: Path, out: Path) -> None:
    data = Dataset.open(dataset, prepared)
    folders = {name: ModelFolder(models / name) for name in plan.models}
    shippable = {name: folder for name, folder in folders.items() if folder.bundles(plan.targets)}
    if not shippable:
        trials = folders[plan.models[0]].trials(plan.targets)
        if large := [trial for trial in trials if trial.status == "too large"]:
            raise RegistryError(f"no engine is small enough ({large[-1].reason}). Raise release.max_size_mb, or prune.")
        raise RegistryError(f"no target made an engine ({trials[0].reason}). Add onnxruntime to targets.")
    lineage = {"git_commit": plan.commit or commit_id(project)}
    contents = [(bundle_hash(plan.name, f, plan.targets), read_training(f.train).key) for f in shippable.values()]

    with connect(uri := project_uri()) as client, writing(uri), tempfile.TemporaryDirectory() as snapshot:
        write_snapshot(project, plan.models, Path(snapshot))
        write_json(Path(snapshot, SEEN_FILE), [sample.hash for sample in data["train"]], indent=None)
        pipeline = run_for(client, experiment_id(client, plan.name), value_hash([contents, plan.release]), "pipeline")
        settings = {"models": plan.models, "targets": plan.targets, **dict(plan.release)}
        log_values(client, pipeline, settings, lineage | {"data_hash": data.prepared.data_hash}, [])
        today = {name: publish(client, plan, f, pipeline, lineage, Path(snapshot)) for name, f in shippable.items()}
        former, standings = aliases(client, plan.name).get(CHAMPION), list[Standing]()
        if plan.experiment:
            decision = "An experiment moves no alias. `dvc repro` does."
        else:
            decision, standings = elect([(version, folders[name]) for name, version in today.items()], data, plan)
        receipt = Receipt(
            name=plan.name,
            models=plan.models,
            targets=plan.targets,
            versions={name: version.number for name, version in today.items()},
            aliases=aliases(client, plan.name),
            decision=decision,
            standings=standings,
            former_champion=former,
            latency_budget_ms=plan.release.latency_budget_ms,
            device=plan.release.device,
            commit=lineage["git_commit"],
            run=pipeline.info.run_id,
        )
        log_values(client, pipeline, {}, {"decision": decision, "versions": receipt.versions}, [])
        client.set_terminated(pipeline.info.run_id)
    write_json(out / RECEIPT, receipt)
    note(decision)
