architecture: resnet18
weights: scratch
input_size: 64
epochs: 8
