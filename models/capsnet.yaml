# CapsNet (Sabour et al., 2017).
architecture: capsnet
input_size: 28
epochs: 4
batch_size: 64
weights: scratch      # it has no pretrained weights; or a .safetensors or .pth file
