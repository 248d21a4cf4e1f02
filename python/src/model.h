// A model that Python's threads share.
#pragma once

#include "interpreter.h"

namespace detector::python {

/// Adds the classes Model and Found.
void bind_model(nb::module_& module);

}  // namespace detector::python
