"""Mirrors the runs to MLflow, registers a version per recipe, and moves the aliases."""

from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.errors import RegistryError
from edgekiln.files import value_hash, write_json
from edgekiln.progress import note
from edgekiln.project.git import commit_id
from edgekiln.registry.client import connect
from edgekiln.registry.election import elect
from edgekiln.registry.location import project_uri
from edgekiln.registry.publish import bundle_hash, publish
from edgekiln.registry.runs import experiment_id, log_values, run_for
from edgekiln.registry.versions import SEED_TAG, aliases
from edgekiln.release.outputs import RECEIPT, ModelFolder, Receipt, read_training
from edgekiln.settings.plans import RegisterPlan


def register(plan: RegisterPlan, dataset: Path, prepared: Path, models: Path, out: Path) -> None:
    data = Dataset.open(dataset, prepared)
    folders = {name: ModelFolder(models / name) for name in plan.models}
    shippable = {name: folder for name, folder in folders.items() if folder.bundles(plan.targets)}
    if not shippable:
        reason = folders[plan.models[0]].trials(plan.targets)[0].reason
        raise RegistryError(f"no target made an engine ({reason}). Add onnxruntime to targets in params.yaml.")
    lineage = {"git_commit": commit_id(Path()), SEED_TAG: data.prepared.seed}
    contents = [(bundle_hash(plan.name, f, plan.targets), read_training(f.train).key) for f in shippable.values()]

    with connect(project_uri()) as client:
        pipeline = run_for(client, experiment_id(client, plan.name), value_hash([contents, plan.release]), "pipeline")
        settings = {"models": plan.models, "targets": plan.targets, **dict(plan.release)}
        log_values(client, pipeline, settings, lineage | {"data_hash": data.prepared.data_hash}, [])
        today = {name: publish(client, plan.name, f, plan.targets, pipeline, lineage) for name, f in shippable.items()}
        if plan.experiment:
            decision = "An experiment moves no alias. `dvc repro` does."
        else:
            decision = elect([(version, folders[name]) for name, version in today.items()], data, plan)
        receipt = Receipt(
            name=plan.name,
            models=plan.models,
            targets=plan.targets,
            versions={name: version.number for name, version in today.items()},
            aliases=aliases(client, plan.name),
            decision=decision,
        )
        client.log_dict(pipeline.info.run_id, receipt.model_dump(), RECEIPT)
        client.set_terminated(pipeline.info.run_id)
    write_json(out / RECEIPT, receipt)
    note(decision)
