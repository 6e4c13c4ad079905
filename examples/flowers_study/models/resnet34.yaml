architecture: resnet34
weights: pretrained
epochs: 4
layers: late
