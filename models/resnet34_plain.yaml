# ResNet-34 without its shortcuts (He et al., 2016).
architecture: resnet34
shortcut: none
weights: scratch      # it has no pretrained weights; or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
