# AlexNet in one tower (Krizhevsky, 2014).
architecture: alexnet
weights: pretrained   # torchvision's; or scratch, or a .safetensors or .pth file
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
