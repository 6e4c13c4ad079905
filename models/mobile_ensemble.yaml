# The mean of two networks, as one graph. It can also be a teacher.
architecture: timm:mobilenetv3_large_100.ra_in1k
ensemble: [timm:mobilenetv4_conv_small.e2400_r224_in1k]
weights: pretrained   # from Hugging Face; or scratch
input_size: auto      # 224, or less for small pictures; or one number, or [height, width]
epochs: auto          # any key of `train` in params.yaml can be set here
