architecture: resnet152
weights: pretrained
epochs: 4
layers: late
