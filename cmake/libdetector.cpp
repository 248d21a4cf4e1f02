// CMake wants a source for every library. All the code of libdetector.so comes from the layers' archives.
