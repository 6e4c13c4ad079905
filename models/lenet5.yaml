# LeNet-5 (LeCun et al., 1998).
architecture: lenet5
input_size: 32
weights: scratch      # it has no pretrained weights; or a .safetensors or .pth file
epochs: auto          # any key of `train` in params.yaml can be set here
