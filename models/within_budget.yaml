# The most accurate of these that fits release.latency_budget_ms, at the largest input that does.
architecture: timm:mobilenetv3_large_100.ra_in1k
alternatives:
  - timm:mobilenetv4_conv_small.e2400_r224_in1k
  - timm:mobilenetv3_small_100.lamb_in1k
  - timm:efficientnet_lite0.ra_in1k
  - timm:resnet18.a1_in1k
weights: pretrained   # from Hugging Face
input_size: auto      # from min_input_size up to 224
minutes: 22           # the most, to choose and to train
epochs: 30
cutmix: 1.0           # in so many epochs, the images would be learnt by heart
