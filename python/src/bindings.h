// The parts of the module. Each adds its classes and functions.
#pragma once

#include "interpreter.h"

namespace detector::python {

void bind_accuracy(nb::module_& module);
void bind_datasets(nb::module_& module);
void bind_detections(nb::module_& module);
void bind_drawing(nb::module_& module);
void bind_model(nb::module_& module);
void bind_settings(nb::module_& module);
void bind_tracking(nb::module_& module);
void bind_inputs(nb::module_& module);
void bind_outputs(nb::module_& module);
void bind_video(nb::module_& module);

}  // namespace detector::python
