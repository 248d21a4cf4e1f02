// Where this program or library lies, so that an installed tree may be moved.
#pragma once

#include <string>

namespace detector {

/// The folder, with links followed, of the program or shared library that holds this code.
const std::string& own_folder();

}  // namespace detector
