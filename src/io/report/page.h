// Accuracy as one HTML page that needs no other file. Its text is in page.html, page.css and page.js.
#pragma once

#include <string>
#include <vector>

#include "io/accuracy.h"

namespace detector::io {

/// Throws Error.
void write_page(const Accuracy& accuracy, const std::vector<std::string>& names, const std::string& path,
                const Callbacks& callbacks);

}  // namespace detector::io
