// The whole C++ API.
#pragma once

#include "detector/context.h"
#include "detector/error.h"
#include "detector/export.h"
#include "detector/image.h"
#include "detector/mask.h"
#include "detector/model.h"
#include "detector/system.h"
#include "detector/tiling.h"
#include "detector/tracking.h"
#include "detector/types.h"
