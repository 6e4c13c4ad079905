# LeNet-5 with the paper's RBF output layer (LeCun et al., 1998).
architecture: lenet5
rbf: true
input_size: 32
weights: scratch      # it has no pretrained weights; or a .safetensors or .pth file
epochs: auto          # any key of `train` in params.yaml can be set here
