architecture: shufflenet_v1_g8
shuffle: false
weights: scratch
input_size: 64
epochs: 15
