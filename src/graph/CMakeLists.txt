detector_layer(graph USES detector_base)
set_source_files_properties(candidates.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
