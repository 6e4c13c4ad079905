# Localisation by regression (Simonyan and Zisserman, 2015): each picture's largest object.
system: single_box
architecture: timm:mobilenetv3_large_100.ra_in1k
weights: pretrained   # from Hugging Face; or scratch, or a file of the architecture's weights
