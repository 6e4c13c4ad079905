# AlexNet with two towers and response normalisation (Krizhevsky et al., 2012).
architecture: alexnet
two_towers: true
crops: alexnet
colour_noise: 0.1
weights: scratch      # it has no pretrained weights; or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
