detector_layer(passes USES detector_graph)
