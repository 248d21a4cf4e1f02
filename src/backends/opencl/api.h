// The functions of OpenCL 1.2 that we call, from a loader that is opened at run time.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>

namespace detector::opencl {

#define DETECTOR_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs)                \
  X(clGetPlatformInfo)               \
  X(clGetDeviceIDs)                  \
  X(clGetDeviceInfo)                 \
  X(clCreateContext)                 \
  X(clReleaseContext)                \
  X(clCreateCommandQueue)            \
  X(clReleaseCommandQueue)           \
  X(clCreateBuffer)                  \
  X(clReleaseMemObject)              \
  X(clCreateProgramWithSource)       \
  X(clCreateProgramWithBinary)       \
  X(clBuildProgram)                  \
  X(clGetProgramInfo)                \
  X(clGetProgramBuildInfo)           \
  X(clReleaseProgram)                \
  X(clCreateKernel)                  \
  X(clSetKernelArg)                  \
  X(clGetKernelWorkGroupInfo)        \
  X(clReleaseKernel)                 \
  X(clEnqueueNDRangeKernel)          \
  X(clEnqueueReadBuffer)             \
  X(clEnqueueWriteBuffer)            \
  X(clEnqueueMapBuffer)              \
  X(clEnqueueUnmapMemObject)         \
  X(clFlush)                         \
  X(clWaitForEvents)                 \
  X(clGetEventInfo)                  \
  X(clGetEventProfilingInfo)         \
  X(clReleaseEvent)

struct Api {
#define DETECTOR_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  DETECTOR_OPENCL_FUNCTIONS(DETECTOR_DECLARE)
#undef DETECTOR_DECLARE
};

/// Throws an Error if there is no libOpenCL.so.1.
Api load_api();

/// "CL_OUT_OF_RESOURCES"
std::string describe_status(cl_int status);

}  // namespace detector::opencl
