# 114 MMACs.
architecture: timm:mobilenetv3_small_100.lamb_in1k
weights: pretrained
input_size: 320
epochs: 20
cutmix: 1.0
layers: late
