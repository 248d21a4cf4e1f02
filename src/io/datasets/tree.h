// The files of a data set's folder.
#pragma once

#include <string>
#include <vector>

#include "io/poll.h"

namespace detector::io {

/// At every depth: a folder's files by name, then its folders by name. Follows links, and leaves out what is hidden and
/// the folders that the trainer or `map` wrote. Throws Error.
std::vector<std::string> files_below(const std::string& folder, const Poll& poll);

std::vector<std::string> pictures_among(std::vector<std::string> files);

/// Those directly in it, by name; none if it cannot be listed.
std::vector<std::string> files_in(const std::string& folder);

/// The same for folders.
std::vector<std::string> folders_in(const std::string& folder);

}  // namespace detector::io
