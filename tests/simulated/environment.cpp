// The scenario of a program that is not a test.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <utility>

#include "simulated/state.h"

namespace detector::simulated {
namespace {

/// The first choice is the default.
template <class T>
T choose(const char* variable, std::initializer_list<std::pair<std::string, T>> choices) {
  const char* const value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return choices.begin()->second;
  std::string names;
  for (const auto& [name, choice] : choices) {
    if (name == value) return choice;
    names += " " + name;
  }
  std::fprintf(stderr, "%s=%s is unknown; use one of:%s\n", variable, value, names.c_str());
  std::_Exit(2);
}

bool is_on(const char* variable) { return choose<bool>(variable, {{"1", true}, {"0", false}}); }

}  // namespace

Scenario scenario_from_environment() {
  Scenario scenario;
  scenario.machine = choose<Machine>("DETECTOR_SIMULATED_GPU", {{"v100", Machine::v100},
                                                                {"xavier", Machine::xavier},
                                                                {"ampere", Machine::ampere},
                                                                {"pascal", Machine::pascal},
                                                                {"two", Machine::two_gpus},
                                                                {"no-device", Machine::no_device},
                                                                {"no-driver", Machine::no_driver}});
  scenario.cudnn = is_on("DETECTOR_SIMULATED_CUDNN");
  scenario.cudnn_half = is_on("DETECTOR_SIMULATED_CUDNN_HALF") && scenario.cudnn;
  return scenario;
}

}  // namespace detector::simulated
