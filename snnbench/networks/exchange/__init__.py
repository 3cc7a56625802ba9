"""Networks from ONNX and PyTorch, and to NIR."""
