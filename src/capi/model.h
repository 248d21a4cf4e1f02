// What stands behind the C API's model.
#pragma once

#include "detector/model.h"

struct detector_model {
  detector::Model model;
};
