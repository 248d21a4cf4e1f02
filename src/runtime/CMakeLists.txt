detector_layer(runtime USES detector_passes)
