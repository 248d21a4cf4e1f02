// Marks formulas that GPU kernels share with the host.
#pragma once

#ifdef __CUDACC__
#define DETECTOR_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define DETECTOR_HOST_DEVICE inline
#endif
