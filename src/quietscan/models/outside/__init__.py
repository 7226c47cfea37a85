"""Networks that were trained elsewhere, our own as ONNX files, and the size of any of them."""
