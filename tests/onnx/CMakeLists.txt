detector_tests(onnx USES detector_onnx)
