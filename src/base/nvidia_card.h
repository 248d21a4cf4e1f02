// Whether a machine has an NVIDIA GPU, found without a driver.
#pragma once

#include <string>

#include "detector/error.h"

namespace detector {

/// On the PCI bus, in a Jetson, or passed into a container or WSL. `root` goes before /sys, /dev and so on.
bool has_nvidia_card(const std::string& root = "");

/// CUDA cannot start since there is no such GPU. That is no fault, and no driver would help.
class NoNvidiaCard : public Error {
 public:
  NoNvidiaCard() : Error("this machine has no NVIDIA GPU", "use the device cpu") {}
};

}  // namespace detector
