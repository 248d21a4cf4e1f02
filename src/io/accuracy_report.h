// Accuracy as text, as charts and as a page.
#pragma once

#include <string>
#include <vector>

#include "io/accuracy.h"

namespace detector::io {

/// The lines of Darknet's `map`, then those of pycocotools if COCO's figures were measured.
std::string accuracy_report(const Accuracy& accuracy, const std::vector<std::string>& names);

/// Writes all that `map -out_dir` writes, and makes the folder. `accuracy` must have been measured with `confusion`.
/// Throws Error.
void write_accuracy_files(const Accuracy& accuracy, const std::vector<std::string>& names, const std::string& folder,
                          const OutputGuard& guard, const Callbacks& callbacks);

}  // namespace detector::io
