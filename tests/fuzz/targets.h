// The parsers that we wrote, each as a function of any bytes. libFuzzer and the everyday mutation test share them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace detector::fuzz {

struct Target {
  std::string name;
  /// Throws Error for bytes that the parser refuses. Any other exception, or a crash, is a fault.
  void (*parse)(std::string_view bytes);
  std::vector<std::string> seeds;  ///< Inputs that it accepts.
};

const std::vector<Target>& targets();

}  // namespace detector::fuzz
