# LeNet-5 behind a spatial transformer (Jaderberg et al., 2015), which any recipe can have.
architecture: lenet5
spatial_transformer: true
input_size: 32
weights: scratch      # it has no pretrained weights; or a .safetensors or .pth file
epochs: auto          # any key of `train` in params.yaml can be set here
