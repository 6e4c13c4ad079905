architecture: shufflenet_v1_g8
weights: scratch
input_size: 64
epochs: 15
