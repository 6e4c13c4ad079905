"""dvc.yaml's graph for Kubeflow. `edgekiln submit` compiles it for the models and targets in params.yaml."""

from typing import Any

from kfp import dsl

from components import stages
from edgekiln.kubeflow.placement import hardware, job_spec, place
from edgekiln.settings.schema import Params


def pipeline_for(params: Params) -> Any:
    models, targets, image = params.models, params.targets, params.kubeflow.image or stages.IMAGE

    def added(task: Any, stage: str, model: str | None = None, target: str | None = None, cached: bool = True) -> Any:
        """Named as DVC names it."""
        name = "@".join(filter(None, [stage, "-".join(filter(None, [model, target]))]))
        task.set_display_name(name).set_container_image(image).set_caching_options(cached)
        place(task, params, stage, target)
        return task.outputs

    @dsl.pipeline(name="edgekiln")
    def pipeline(repository: str, revision: str = "HEAD", folder: str = ".") -> dsl.HTML:
        """Labelled images in, the fastest still-accurate edge engine out.

        Args:
            repository: The project's git address.
            revision: A branch, a tag or a full commit id. Its dvc.lock pins the data.
            folder: The project's folder in the repository.
        """
        planning = stages.plan_for(models, targets)(repository=repository, revision=revision, folder=folder)
        plans = added(planning, "plan", cached=False)
        key = {"data_hash": plans["data_hash"], "image": image}
        dataset = added(stages.ingest(plan=plans["ingest"], **key), "ingest")["out"]
        prepared = added(stages.prepare(plan=plans["prepare"], dataset=dataset, **key), "prepare")["out"]
        data = {"dataset": dataset, "prepared": prepared}
        inputs = data | key
        teaching = stages.teach(plan=plans["teach"], storage=plans["storage"], job=job_spec(params, "teach"), **inputs)
        teacher = added(teaching, "teach")["out"]

        results: dict[str, Any] = {}
        for number, model in enumerate(models):
            training = stages.train(
                plan=plans[f"train_{number}"],
                registry=plans["live"],
                teacher=teacher,
                storage=plans["storage"],
                job=job_spec(params, "train"),
                **inputs,
            )
            trained = added(training, "train", model)["out"]
            graph = added(stages.export(trained=trained, **inputs), "export", model)["out"]
            evaluating = stages.evaluate(plan=plans["evaluate"], model=model, graph=graph, **inputs)
            evaluation = added(evaluating, "evaluate", model)["out"]
            results |= {f"train_{number}": trained, f"export_{number}": graph, f"evaluate_{number}": evaluation}
            for column, target in enumerate(targets):
                optimizing = stages.optimize(
                    plan=plans[f"optimize_{column}"],
                    model=model,
                    trained=trained,
                    graph=graph,
                    evaluation=evaluation,
                    hardware=hardware(params, target),
                    **inputs,
                )
                results[f"optimize_{number}_{column}"] = added(optimizing, "optimize", model, target)["out"]

        # The registry changes between runs, so these two are never cached.
        register = stages.register_for(models, targets)
        registering = register(plan=plans["register"], project=plans["out"], **data, **results)
        registered = added(registering, "register", cached=False)["out"]
        reporting = stages.report_for(models, targets)(registered=registered, **data, **results)
        return added(reporting, "report", cached=False)["page"]

    return pipeline
