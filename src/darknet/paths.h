// Paths that are written inside other files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace detector::darknet {

/// Finds the file that `written` names: from the working directory, then beside `holder` (the file that mentions it),
/// then from the folder above that, then with `holder`'s folder for a leading data/. Quotes and a trailing comment are
/// dropped, and backslashes separate folders, unless a file has just that name. If there is no such file, the result is
/// the tidied path.
std::string resolve_path(std::string_view written, const std::string& holder);

/// In place of backslashes.
std::string with_slashes(std::string_view path);

/// Without quotes or a trailing comment, and with slashes for backslashes.
std::string tidy_path(std::string_view written);

bool path_exists(const std::string& path);

/// One resolved path for each line that is neither blank nor a comment. Only memory limits its length.
std::vector<std::string> read_image_list(const std::string& path);

/// Where Darknet keeps an image's labels. Whatever the extension, it becomes ".txt".
std::string label_path(std::string_view image_path);

}  // namespace detector::darknet
