name: digits                # the model's name in the registry
task: classify              # what the labels are

data:
  source: sample:digits     # a folder with a subfolder of images per class
  seed: 0                   # draws the splits; another seed moves images between them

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
