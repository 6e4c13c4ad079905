#!/bin/sh
# dependencies.sh cpu|cuda EXTRAS [PACKAGE...]
# Installs what edgekiln needs, without edgekiln, so that a change to the source leaves this layer as it is.
set -eu
cd "$(dirname "$0")"
device=$1 extras=$2
shift 2

if [ -n "${TORCH_INDEX:-}" ]; then
  pip install --constraint constraints.txt --no-deps --index-url "$TORCH_INDEX" torch torchvision
fi

mkdir -p src/edgekiln models components pipelines
touch src/edgekiln/__init__.py README.md dvc.yaml params.yaml components/stages.py pipelines/pipeline.py
pip install --constraint constraints.txt ".[$extras]" "$@"
pip uninstall --yes edgekiln

if [ "$device" = cpu ]; then
  pip uninstall --yes onnxruntime-gpu
  pip install --no-deps "onnxruntime==$(sed -n 's/^onnxruntime-gpu==//p' constraints.txt)"
fi
