# DINOv2 ViT-S/14 (Oquab et al., 2023): a teacher, too slow for most devices.
architecture: timm:vit_small_patch14_dinov2.lvd142m
weights: pretrained   # from Hugging Face
input_size: 168       # a multiple of 14
layers: head          # its frozen features are what it teaches
