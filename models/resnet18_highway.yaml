# ResNet-18 with gated shortcuts (Srivastava et al., 2015).
architecture: resnet18
shortcut: highway
weights: scratch      # it has no pretrained weights; or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
