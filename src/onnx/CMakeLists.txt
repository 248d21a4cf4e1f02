detector_layer(onnx USES detector_graph)
