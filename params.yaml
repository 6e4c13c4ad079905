name: digits                # the model's name in the registry
task: classify              # or multilabel, which a table with several labels in a row chooses by itself

data:
  source: sample:digits     # class folders, a zip or tar file, a table of files and labels, a URL, or s3://
  seed: 0                   # draws the splits; another seed moves images between them
  group: null               # images that share a split: a table's column, or a pattern such as 'patient(\d+)'
  time: null                # split by time, oldest to train: a table's column, or a pattern
  time_cuts: null           # where validation and test begin, as in [2026-03-01, 2026-04-01]; null gives 70/15/15
  fit: squash               # squash, pad or crop to the input's shape; only crop cuts anything off
  region: null              # look only at [left, top, right, bottom], as shares from 0 to 1
  max_unusable: 0.1         # stop if more of the images are unreadable, or have two labels
  file_column: null         # for a table that leaves it unclear
  label_column: null        # for a table that leaves it unclear
  label_separator: null     # what parts several labels in a cell, if not ; | or a comma
  label_case: null          # merge or keep labels such as Cat and cat; null stops and asks

# Recipes in models/, such as shufflenet_v2_x1_0 or squeezenet1_1. Each becomes one registered version.
models: [shufflenet_v2_x0_5, squeezenet1_1]

# Any of onnxruntime, openvino and tensorrt-rtx.
targets: [onnxruntime, openvino, tensorrt-rtx]

train:                      # a value here overrides every recipe; null leaves it to the recipe
  weights: scratch          # pretrained, scratch, or a .safetensors or .pth file
  input_size: 48            # pixels: one number, or [height, width]
  epochs: 16                # passes over the training images
  batch_size: 128           # images in a step
  learning_rate: 0.006      # at its peak
  flip: false               # whether a mirror image keeps its label; tested on your data if unset
  seed: null                # draws the starting weights and the augmentation
  device: null              # auto, cpu, cuda or mps

release:
  max_accuracy_drop: 0.01   # what an engine may lose against its FP32 graph; 0.01 is one point
  latency_budget_ms: null   # the champion is the most accurate inside it; with null, the fastest that is accurate
  threads: 1                # the cores that engines are timed on
  promote: auto             # manual leaves the champion to `edgekiln promote`
