"""Use a fitted model elsewhere: the predictor, saved models and ONNX."""
