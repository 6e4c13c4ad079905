"""Makes a version's folder an MLflow model."""

import platform
import zipfile
from importlib.metadata import version
from pathlib import Path

from edgekiln.files import write_json

CODE = "edgekiln.zip"
OPENCV = "opencv-contrib-python-headless"
LIBRARIES = ("mlflow", "numpy", "pillow", "pillow-heif", "platformdirs", "pydantic", "rich")


def write_flavor(folder: Path, engines: str, runtimes: set[str]) -> None:
    """The code travels along, so a server builds its environment from public packages alone."""
    from mlflow import pyfunc
    from mlflow.models import Model

    package = Path(__file__).parent.parent
    with zipfile.ZipFile(folder / CODE, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as code:
        for file in sorted(package.rglob("*.py")):
            code.write(file, file.relative_to(package.parent))
    pins = [f"{name}=={version(name)}" for name in (*LIBRARIES, *sorted(runtimes & {"openvino", OPENCV}))]
    (folder / "requirements.txt").write_text("\n".join([*pins, "onnxruntime", ""]))
    environment = {"build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    write_json(folder / "python_env.yaml", {"python": platform.python_version(), **environment})
    model = Model()
    pyfunc.add_to_model(model, "edgekiln.registry.pyfunc", data=engines, code=CODE, python_env="python_env.yaml")
    model.save(folder / "MLmodel")
