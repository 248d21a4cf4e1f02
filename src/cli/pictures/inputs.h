// From the words on the command line to picture files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/pictures/path_list.h"

namespace detector::cli {

/// With its dot, in lower case; empty if there is none.
std::string extension_of(const std::string& path);

/// The file's name without its folder and extension.
std::string stem_of(const std::string& path);

/// Whether the word is a folder, a URL, or named like a picture or a video.
bool looks_like_media(const std::string& word);

/// A folder gives the pictures directly in it, by name; a pattern, those that match it, by path; a .txt or .list file,
/// its lines; another word, itself. No wildcard leads into the `excluded` folders. Returns false if an input was
/// unreadable or empty, which has been reported.
bool for_each_picture(const std::vector<std::string>& inputs, const PathSink& use,
                      const std::vector<std::string>& excluded = {});

/// The next line of stdin as a path, which may be empty; nothing at the end. Throws Error.
std::optional<std::string> read_path_from_stdin();

}  // namespace detector::cli
