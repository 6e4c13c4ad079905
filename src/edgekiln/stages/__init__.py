"""The pipeline. A stage is one typed function: its plan and paths in, files out."""

STAGES = {
    "plan": "edgekiln.stages.plan:plan",
    "ingest": "edgekiln.stages.ingest:ingest",
    "prepare": "edgekiln.stages.prepare:prepare",
    "teach": "edgekiln.stages.teach:teach",
    "train": "edgekiln.stages.train:train",
    "export": "edgekiln.stages.export:export",
    "evaluate": "edgekiln.stages.evaluate:evaluate",
    "optimize": "edgekiln.stages.optimize:optimize",
    "register": "edgekiln.stages.register:register",
    "report": "edgekiln.stages.report:report",
}
