# ResNet-101 (He et al., 2016).
architecture: resnet101
weights: pretrained   # from Hugging Face; or scratch, or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
