"""A bundle as a model in a Triton repository."""

import shutil
from pathlib import Path

from edgekiln.errors import BundleError, RegistryError
from edgekiln.files import whole_file, whole_folder
from edgekiln.runtime.bundle import MANIFEST, labels_file, read_manifest
from edgekiln.runtime.parts import PARTS

DEFAULT_TARGET = "onnxruntime"
MAX_BATCH = 32

# Triton's backend, the kind of device, and its name for each of the engine's files.
LAYOUTS = {
    "onnxruntime": ("onnxruntime", "KIND_CPU", {"graph.onnx": "model.onnx"}),
    "onnxruntime-cuda": ("onnxruntime", "KIND_GPU", {"graph.onnx": "model.onnx"}),
    "openvino": ("openvino", "KIND_CPU", {"engine.xml": "model.xml", "engine.bin": "model.bin"}),
    "tensorrt": ("tensorrt", "KIND_GPU", {"engine.plan": "model.plan"}),
}

CONFIG = """\
backend: "{backend}"
max_batch_size: {max_batch}
input [{{ name: "pixels", data_type: TYPE_UINT8, dims: {pixels} }}]
output [{{ name: "scores", data_type: TYPE_FP32, dims: {scores}, label_filename: "labels.txt" }}]
instance_group [{{ kind: {kind} }}]
version_policy {{ specific {{ versions: [{number}] }} }}
"""


def check_target(target: str) -> None:
    if target not in LAYOUTS:
        raise RegistryError(f"Triton has no backend for {target}. Choose from: {', '.join(LAYOUTS)}.")


def write_triton(bundle: Path, repository: Path) -> Path:
    """Adds the version beside any earlier ones, and then points the configuration at it."""
    manifest = read_manifest(bundle)
    if (bundle / PARTS).exists():
        raise RegistryError(f"Triton's layout is for classifiers, not `{manifest.task}`. Use `mlflow models serve`.")
    name, _, number = manifest.lineage["version"].rpartition("/")
    (backend, kind, files), model = LAYOUTS[manifest.target], repository / name
    if name.startswith(".") or (any(model.glob("[!.]*")) and not any(model.glob(f"*/{MANIFEST}"))):
        raise BundleError(f"{model}: is not a model that edgekiln pulled. Pull into another folder.")
    with whole_folder(model / number) as folder:
        for ours, theirs in (files | {MANIFEST: MANIFEST}).items():
            shutil.copyfile(bundle / ours, folder / theirs)
    # An OpenVINO engine is static at one image, so its shapes hold the batch.
    batch = [1] if manifest.target == "openvino" else []
    config = CONFIG.format(
        backend=backend,
        max_batch=0 if batch else manifest.options.get("max_batch", MAX_BATCH),
        pixels=[*batch, manifest.input.height, manifest.input.width, 3],
        scores=[*batch, len(manifest.labels)],
        kind=kind,
        number=number,
    )
    config += "" if batch else "dynamic_batching {}\n"
    for file, content in {"labels.txt": labels_file(manifest.labels), "config.pbtxt": config.encode()}.items():
        with whole_file(model / file) as scratch:
            scratch.write_bytes(content)
    return model
