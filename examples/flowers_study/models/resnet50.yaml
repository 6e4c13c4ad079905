architecture: resnet50
weights: pretrained
epochs: 4
layers: late
