# The graph follows from params.yaml. A stage reruns when its plan, in build/plan, or its inputs change.
# build/cache is not versioned: whatever is missing from it is made again.
vars:
  - inputs: --dataset build/dataset --prepared build/prepared

stages:
  plan:
    cmd: edgekiln step plan --project . --out build/plan
    always_changed: true
    params:
      - params.yaml:
    outs:
      - build/plan: {persist: true}

  ingest:
    cmd: edgekiln step ingest --plan build/plan/ingest.json --cache build/cache --out build/dataset
    deps:
      - build/plan/ingest.json
    outs:
      - build/dataset: {persist: true}

  prepare:
    cmd: >-
      edgekiln step prepare --plan build/plan/prepare.json --dataset build/dataset --cache build/cache
      --out build/prepared
    deps:
      - build/plan/prepare.json
      - build/dataset/index.json  # It lists every image's hash.
    outs:
      - build/prepared: {persist: true}

  teach:
    cmd: edgekiln step teach --plan build/plan/teach.json ${inputs} --cache build/cache --out build/teacher
    deps:
      - build/plan/teach.json
      - build/prepared/splits.json
    outs:
      - build/teacher

  train:
    foreach: ${models}
    do:
      cmd: >-
        edgekiln step train --plan build/plan/train/${item}.json --registry build/plan/register.json ${inputs}
        --teacher build/teacher --cache build/cache --out build/models/${item}/train
      deps:
        - build/plan/train/${item}.json
        - build/prepared/splits.json
        - build/teacher
      outs:
        - build/models/${item}/train/search.csv
        - build/models/${item}/train/weights.safetensors
        - build/models/${item}/train/training.json
      plots:
        - build/models/${item}/train/curves.csv: {x: epoch, y: val_score}

  export:
    foreach: ${models}
    do:
      cmd: edgekiln step export ${inputs} --trained build/models/${item}/train --out build/models/${item}/export
      deps:
        - build/plan/export.json
        - build/prepared/splits.json
        - build/models/${item}/train/weights.safetensors
        - build/models/${item}/train/training.json
      outs:
        - build/models/${item}/export

  evaluate:
    foreach: ${models}
    do:
      cmd: >-
        edgekiln step evaluate --plan build/plan/evaluate.json --model ${item} ${inputs}
        --graph build/models/${item}/export --out build/models/${item}/evaluate
      params:  # For `dvc params diff`. The plans decide what else a recipe reruns.
        - models/${item}.yaml:
      deps:
        - build/plan/evaluate.json
        - build/prepared/splits.json
        - build/models/${item}/export
      outs:
        - build/models/${item}/evaluate/val_scores.npy
        - build/models/${item}/evaluate/test.csv
      metrics:
        - build/models/${item}/evaluate/metrics.json
      plots:
        - build/models/${item}/evaluate/val.csv: {template: confusion, x: predicted, y: actual}

  optimize:
    matrix:
      model: ${models}
      target: ${targets}
    cmd: >-
      edgekiln step optimize --plan build/plan/optimize/${item.target}.json --model ${item.model} ${inputs}
      --graph build/models/${item.model}/export --evaluation build/models/${item.model}/evaluate
      --out build/models/${item.model}/engines/${item.target}
    deps:
      - build/plan/optimize/${item.target}.json
      - build/prepared/splits.json
      - build/models/${item.model}/train/weights.safetensors
      - build/models/${item.model}/export
      - build/models/${item.model}/evaluate/val_scores.npy
    outs:
      - build/models/${item.model}/engines/${item.target}

  register:
    cmd: >-
      edgekiln step register --plan build/plan/register.json --project . ${inputs} --models build/models
      --out build/registered
    deps:
      - build/plan/register.json
      - build/prepared/splits.json
      - build/models
    outs:
      - build/registered: {persist: true}

  report:
    cmd: edgekiln step report ${inputs} --models build/models --registered build/registered --out build/report
    deps:
      - build/plan/report.json
      - build/prepared
      - build/models
      - build/registered
    outs:
      - build/report/index.html
      - build/report/suspects.csv
    metrics:
      - build/report/metrics.json
