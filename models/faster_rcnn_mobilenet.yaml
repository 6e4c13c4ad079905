# Faster R-CNN (Ren et al., 2015), for onnxruntime, openvino and ort.
system: faster_rcnn
architecture: timm:mobilenetv3_large_100.ra_in1k
weights: pretrained   # from Hugging Face; or scratch, or a file of the architecture's weights
input_size: auto      # 320, or less for small pictures; a multiple of 32
