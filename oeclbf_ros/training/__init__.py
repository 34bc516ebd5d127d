"""Training the attention network, and writing any network as ONNX. Flight never imports this."""
