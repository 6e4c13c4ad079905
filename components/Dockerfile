# From the top of the repository:
#   docker build --file components/Dockerfile --target cpu --tag edgekiln .
# The targets are cpu and cuda for the pipeline, predict for a device or a server, and mlflow for the registry.
# A private index takes --secret id=pip,src=pip.conf, and its CA --secret id=ca,src=FILE, seen as /run/secrets/ca.
ARG BASE=debian:12.12-slim

FROM ${BASE} AS python
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/edgekiln \
    && useradd --uid 1000 --home-dir /tmp edgekiln
# With these, any other user id works too.
ENV HOME=/tmp USER=edgekiln
ENV PATH=/opt/edgekiln/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
COPY constraints.txt pyproject.toml components/dependencies.sh /opt/build/
WORKDIR /tmp

FROM python AS wheel
COPY . /opt/source
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    pip wheel --no-deps --wheel-dir /opt/wheel /opt/source

FROM python AS git
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*

FROM python AS mlflow
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    pip install --constraint /opt/build/constraints.txt 'mlflow[auth]' boto3 psycopg2-binary
COPY infra/mlflow-server.sh /opt/edgekiln/bin/mlflow-server
USER 1000:1000
CMD ["mlflow-server"]

FROM python AS predict
ARG EXTRAS=openvino
# `mlflow models serve` needs pandas.
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    sh /opt/build/dependencies.sh cpu "$EXTRAS" pandas
COPY --from=wheel /opt/wheel /opt/wheel
RUN pip install --no-deps --no-index /opt/wheel/*.whl
USER 1000:1000
CMD ["edgekiln", "--help"]

FROM git AS cuda
ARG EXTRAS=train,detect,caption,s3,kubeflow,tensorrt
# PyTorch's wheels bring CUDA, and the node its driver. torch.compile needs a C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev python3-dev \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    sh /opt/build/dependencies.sh cuda "$EXTRAS"
COPY --from=wheel /opt/wheel /opt/wheel
RUN pip install --no-deps --no-index /opt/wheel/*.whl
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000:1000
CMD ["edgekiln", "--help"]

FROM git AS cpu
ARG EXTRAS=train,detect,caption,s3,kubeflow
# Empty takes PyTorch from the usual index, with several gigabytes of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    sh /opt/build/dependencies.sh cpu "$EXTRAS"
COPY --from=wheel /opt/wheel /opt/wheel
RUN pip install --no-deps --no-index /opt/wheel/*.whl
USER 1000:1000
CMD ["edgekiln", "--help"]
