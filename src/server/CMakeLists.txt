detector_layer(server USES detector_video)
