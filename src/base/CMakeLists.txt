detector_layer(base USES Threads::Threads OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
