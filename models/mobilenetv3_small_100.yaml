# MobileNetV3-Small (Howard et al., 2019).
architecture: timm:mobilenetv3_small_100.lamb_in1k
weights: pretrained   # from Hugging Face; or scratch, or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
