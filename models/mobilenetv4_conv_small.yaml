# MobileNetV4-Conv-Small (Qin et al., 2024).
architecture: timm:mobilenetv4_conv_small.e2400_r224_in1k
weights: pretrained   # from Hugging Face; or scratch, or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
