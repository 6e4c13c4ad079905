architecture: resnet101
weights: pretrained
epochs: 4
layers: late
