# Faster R-CNN (Ren et al., 2015), for onnxruntime, openvino and ort.
system: faster_rcnn
architecture: resnet18
weights: pretrained   # from Hugging Face; or scratch, or a file of the architecture's weights
input_size: auto      # 320, or less for small pictures; a multiple of 32
