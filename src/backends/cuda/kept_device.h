// Leaving the host program's choice of GPU as it was.
#pragma once

namespace detector::cuda {

/// The back end makes its own GPU the thread's current one. At its end, this makes the earlier one current again.
class KeptDevice {
 public:
  KeptDevice();
  KeptDevice(const KeptDevice&) = delete;
  KeptDevice& operator=(const KeptDevice&) = delete;
  ~KeptDevice();

 private:
  int index_;
};

}  // namespace detector::cuda
