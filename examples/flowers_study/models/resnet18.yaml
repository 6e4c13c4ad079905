architecture: resnet18
weights: pretrained
epochs: 6
layers: late
