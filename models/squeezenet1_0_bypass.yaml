# SqueezeNet 1.0 with bypasses (Iandola et al., 2016).
architecture: squeezenet1_0
bypass: simple        # or complex, which bypasses every fire module
weights: pretrained   # torchvision's; or scratch, or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
