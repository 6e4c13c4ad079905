# R-CNN (Girshick et al., 2014), on selective search. It needs the extra [rcnn], also on the device.
system: rcnn
architecture: timm:mobilenetv3_large_100.ra_in1k
weights: pretrained   # from Hugging Face; or scratch, or a file of the architecture's weights
input_size: auto      # 320, or less for small pictures; a multiple of 32
