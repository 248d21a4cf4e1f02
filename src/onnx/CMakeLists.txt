detector_layer(onnx FOLDERS file evaluator lowering heads USES detector_darknet detector_passes)
