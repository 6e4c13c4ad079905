"""A bundle around one candidate, without a project."""

from edgekiln.runtime import replay
from edgekiln.runtime.backends import backend
from edgekiln.runtime.bundle import checksums, write_manifest
from edgekiln.runtime.manifest import InputSpec, Latency, Manifest


def write_bundle(folder, target, candidate, pixels):
    """Its replay file holds what the typed graph computes on the processor."""
    options = candidate.build(folder)
    run = backend("onnxruntime").open_runner(folder, {}, 1)
    spec = InputSpec(height=pixels.shape[1], width=pixels.shape[2])
    replay.record(folder, run, spec)
    manifest = Manifest(
        task="classify",
        labels=[str(label) for label in range(run(pixels[:1]).shape[1])],
        input=spec,
        model="made up",
        target=target,
        precision=candidate.precision,
        options=options,
        status="verified",
        latency=Latency(ms=1, noise_ms=0.1, threads=1, hardware="made up"),
        size_bytes=0,
        checksums=checksums(folder),
    )
    write_manifest(folder, manifest)
    return folder
