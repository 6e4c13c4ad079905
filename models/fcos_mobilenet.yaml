# FCOS (Tian et al., 2019): one stage, for every target. Any convolutional architecture can be its backbone.
system: fcos
architecture: timm:mobilenetv3_large_100.ra_in1k
weights: pretrained   # from Hugging Face; or scratch, or a file of the architecture's weights
input_size: auto      # 320, or less for small pictures; a multiple of 32
