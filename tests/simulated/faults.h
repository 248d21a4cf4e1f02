// Turns the signals that stray accesses raise into violations.
#pragma once

#include <functional>

namespace detector::simulated {

enum class Fault { none, address, alignment };

/// From now on, host code that touches device memory ends the program with a message.
void watch_for_faults();

/// Runs device work. A fault abandons it without unwinding.
Fault run_catching_faults(const std::function<void()>& work);

}  // namespace detector::simulated
