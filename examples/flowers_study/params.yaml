name: flowers_study
data:
  source: https://storage.googleapis.com/download.tensorflow.org/example_images/flower_photos.tgz#sha256=4c54ace7911aaffe13a365c34f650e71dd5bf1be0a58b464e5a7183e3e595d9c  # or a folder
teacher: dinov2_small
targets: [openvino]

models:
  - resnet18
  - resnet34
  - resnet50
  # - resnet101
  # - resnet152
  - mobilenetv3_small_320
  - shufflenet_v1_g1
  - shufflenet_v1_g2
  - shufflenet_v1_g3
  - shufflenet_v1_g4
  - shufflenet_v1_g8
  - shufflenet_v1_g3_unshuffled
  - shufflenet_v1_g8_unshuffled
  - resnet18_scratch
  - resnet18_scratch_plain

# The recipes are cut down for a processor. With a GPU, set these to 224 and 30.
train:
  input_size: null
  epochs: null
