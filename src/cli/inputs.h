// From the words on the command line to picture files.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace detector::cli {

/// With its dot, in lower case; empty if there is none.
std::string extension_of(const std::string& path);

/// The file's name without its folder and extension.
std::string stem_of(const std::string& path);

/// Whether the word is a folder, a URL, or named like a picture or a video.
bool looks_like_media(const std::string& word);

struct Pictures {
  std::vector<std::string> paths;
  bool failed = false;  ///< A folder or list was unreadable or empty, which has been reported.
};

/// A folder gives the pictures directly in it, by name; a .txt or .list file gives its lines; another word, itself.
Pictures find_pictures(const std::vector<std::string>& inputs);

/// The next line of stdin as a path, which may be empty; nothing at the end. Throws Error.
std::optional<std::string> read_path_from_stdin();

}  // namespace detector::cli
