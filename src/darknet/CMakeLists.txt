detector_layer(darknet USES detector_graph)
