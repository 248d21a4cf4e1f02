detector_layer(reference USES detector_runtime)
