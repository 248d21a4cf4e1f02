// What a request asks of detection. These throw UsageError.
#pragma once

#include <string>
#include <vector>

#include "detector/context.h"
#include "server/http/message.h"

namespace detector::server {

/// Without blanks around it. Empty if it is absent, which an empty one stands for too, since forms send every field.
std::string parameter(const Request& request, const std::string& name);

/// For /detect, which refuses a parameter that it does not know.
DetectOptions detect_parameters(const Request& request, DetectOptions defaults, const std::vector<std::string>& names);

/// For DeepStack's routes, whose clients send parameters for other servers too.
DetectOptions deepstack_parameters(const Request& request, DetectOptions defaults);

}  // namespace detector::server
