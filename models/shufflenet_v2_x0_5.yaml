# ShuffleNet v2 at width 0.5 (Ma et al., 2018).
architecture: shufflenet_v2_x0_5
weights: pretrained   # torchvision's; or scratch, or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
