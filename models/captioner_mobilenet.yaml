# Writes captions, and matches pictures and sentences (Karpathy and Fei-Fei, 2015). The backbone stays frozen.
system: captioner
architecture: timm:mobilenetv3_large_100.ra_in1k
weights: pretrained   # from Hugging Face; or scratch, or a file of the architecture's weights
embedding: 500        # the dimensions that regions and words share
