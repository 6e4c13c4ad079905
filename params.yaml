name: digits                # the model's name in the registry
task: classify              # or multilabel, detect, caption or generate; `edgekiln models --task` lists their recipes

data:
  source: sample:digits     # class folders, a zip or tar file, a table of files and labels, a URL, or s3://
  seed: 0                   # draws the splits; another seed moves images between them
  group: null               # images that share a split: a table's column, or a pattern such as 'patient(\d+)'
  time: null                # split by time, oldest to train: a table's column, or a pattern
  time_cuts: null           # where validation and test begin, as in [2026-03-01, 2026-04-01]; null gives 70/15/15
  fit: squash               # squash, pad or crop to the input's shape; only crop cuts anything off
  region: null              # look only at [left, top, right, bottom], as shares from 0 to 1
  max_unusable: 0.1         # stop if more of the images are unreadable, or have two labels
  unlabelled: null          # a folder of further images, for the teacher to label
  file_column: null         # for a table that leaves it unclear
  label_column: null        # for a table that leaves it unclear
  label_separator: null     # what parts several labels in a cell, if not ; | or a comma
  label_case: null          # merge or keep labels such as Cat and cat; null stops and asks

# Recipes in models/, such as shufflenet_v2_x1_0 or squeezenet1_1. Each becomes one registered version.
models: [shufflenet_v2_x0_5, squeezenet1_1]

# A larger recipe, such as dinov2_small, that all the models learn from. With null, training is much shorter.
teacher: null

# onnxruntime, openvino; for NVIDIA: tensorrt, tensorrt-rtx, onnxruntime-cuda; for phones: litert, coreml, ort, ncnn, executorch
targets: [onnxruntime, openvino, tensorrt-rtx]

train:                      # a value here overrides every recipe; null leaves it to the recipe
  weights: scratch          # pretrained, scratch, a .safetensors or .pth file, or models:/NAME@champion
  input_size: 48            # pixels: one number, or [height, width]
  min_input_size: null      # the least that a latency budget may shrink an unset input_size to; 96 by default
  epochs: 16                # passes over the training images
  minutes: null             # a time budget for each model, which then sets the epochs
  patience: null            # stop after this many epochs without a better validation score
  layers: null              # what trains, from pretrained weights: auto, head, late or all
  batch_size: 128           # images in a step
  learning_rate: 0.006      # at its peak
  flip: false               # whether a mirror image keeps its label; tested on your data if unset
  mixup: null               # its strength, such as 0.2; off by default
  cutmix: null              # its strength, such as 1.0; off by default
  crops: null               # auto; alexnet, for fixed crops; vgg, for scale jitter; or none
  colour_noise: null        # AlexNet's, such as 0.1; off by default
  adversarial: null         # train on pictures attacked by this many of 255 levels, such as 2; off by default
  adversarial_steps: null   # of that attack; 3 by default
  label_smoothing: null     # 0.1 by default
  balance: null             # whether rare classes count more, where classes are 3 to 1 apart; on by default
  ema: null                 # the decay of a moving average of the weights, such as 0.99; off by default
  prune: null               # the share of channels to remove, such as 0.3; kept only if it is faster
  sparsity: null            # the share of weights to set to zero, such as 0.6, for a smaller download
  search: null              # trials of a search over learning rate, smoothing and mixup
  seed: null                # draws the starting weights and the augmentation
  device: null              # auto, cpu, cuda or mps
  processes: null           # on each machine; one per GPU by default
  precision: null           # auto, fp32, bf16 or fp16
  compile: null             # whether to use torch.compile; tried for long runs on a GPU if unset
  checkpoint_seconds: null  # how often a run saves itself; 30 by default

evaluate:                   # further figures on test; a value here overrides every recipe's
  methods: null             # any of [crops, scales, dense, fgsm, pgd, blur, noise, jpeg]
  epsilon: null             # how far fgsm and pgd may move a pixel, of 255 levels; 2 by default

release:
  max_accuracy_drop: 0.01   # what an engine may lose against its FP32 graph; 0.01 is one point
  latency_budget_ms: null   # the champion is the most accurate inside it; with null, the fastest that is accurate
  max_size_mb: null         # the most that an engine may weigh, zipped
  min_recall: null          # for a class that must not be missed, as in {defect: 0.98}
  max_unknown: 0.05         # the share of ordinary pictures that may be called unknown
  device: null              # choose the champion by what `edgekiln bench --record` measured on this device
  threads: 1                # the cores that engines are timed on
  promote: auto             # manual leaves the champion to `edgekiln promote`

kubeflow:                   # for `edgekiln submit`; `dvc repro` reads none of it
  image: null               # the pipeline's image in your registry, as built from edgekiln's Dockerfile
  host: null                # the address of Kubeflow Pipelines
  namespace: null           # yours, on a cluster with several users
  service_account: null     # what the pods run as; several nodes need edgekiln's role
  secret: edgekiln          # the Secret that holds the addresses and logins of MLflow, the store and git
  pull_secrets: null        # for a private image, as in [registry]
  repository: null          # what the cluster clones; your branch's git remote by default
  storage: null             # for checkpoints, as in s3://bucket/folder; inside the DVC remote by default
  volume: null              # a ReadWriteMany claim that keeps the images and the packed store between steps
  cpu: 2                    # for each pod
  memory: 8Gi               # for each pod
  gpus: 0                   # for each node that teaches or trains
  gpu_resource: null        # nvidia.com/gpu by default
  nodes: 1                  # more than one train as a TrainJob
  retries: 2                # of a step that fails or is evicted
  node_selector: null       # as in {pool: training}
  tolerations: null         # as in [{key: nvidia.com/gpu, operator: Exists}]
  labels: null              # on each pod
  annotations: null         # on each pod
  stages: null              # the settings from cpu on, for single stages, as in {train: {memory: 64Gi}}
