architecture: resnet18
shortcut: none
weights: scratch
input_size: 64
epochs: 8
