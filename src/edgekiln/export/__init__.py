"""From a PyTorch network to one ONNX file that is checked and rewritten for speed."""
