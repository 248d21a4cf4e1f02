// Tracking and counting for Python.
#pragma once

#include "interpreter.h"

namespace detector::python {

/// Adds the class Tracker and the function draw_counts.
void bind_tracking(nb::module_& module);

}  // namespace detector::python
