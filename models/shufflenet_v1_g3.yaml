# ShuffleNet v1 with 3 groups (Zhang et al., 2017).
architecture: shufflenet_v1_g3
shuffle: true         # false keeps the groups apart
weights: scratch      # it has no pretrained weights; or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
