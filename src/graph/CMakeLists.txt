detector_layer(graph USES detector_base)
