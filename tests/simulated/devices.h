// The simulated GPUs, and how long work takes on them.
#pragma once

#include <cstddef>

#include "simulated/simulator.h"

namespace detector::simulated {

struct Gpu {
  const char* name;
  int sm;  ///< 72 for sm_72.
  int multiprocessors;
  bool integrated;
  std::size_t gigabytes;
  double flop_per_ms;  ///< In plain FP32.
  double bytes_per_ms;

  bool has_tensor_cores() const { return sm >= 70; }
  bool has_tf32() const { return sm >= 80; }
};

/// Fails the call if the machine has no driver or no GPU.
void require_device();

/// Reports a violation unless the calling thread's current device is the one that `what` belongs to.
void require_current(int device, const char* what);

const Gpu& current_gpu();
std::size_t memory_capacity();

// Modelled times. They put choices in a plausible order and are the same on every run; they predict nothing.
double transfer_ms(double bytes);
double product_ms(const Work& work, double flop);

}  // namespace detector::simulated
