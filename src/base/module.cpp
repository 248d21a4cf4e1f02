#include "base/module.h"

#include "base/error.h"
#include "base/own_folder.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "build_config.h"

namespace detector {

const void* load_module(const std::string& library, const std::string& package, int version) {
  const std::string name = "detector_" + lower_case(library);
  const std::string file = "lib" + name + ".so";
  const SharedLibrary module(
      {concat(own_folder(), "/", file), concat(own_folder(), "/", DETECTOR_LIBRARY_FOLDER, "/", file),
       concat(own_folder(), "/../lib/", file)},
      concat("keep ", file, " beside the program or in its ", DETECTOR_LIBRARY_FOLDER, " folder, with ", library,
             " installed (the package ", package, " on Debian and Ubuntu)"));
  const void* table = reinterpret_cast<const void* (*)()>(module.symbol((name + "_module").c_str()))();
  if (*static_cast<const int*>(table) != version)
    throw Error({file}, "the module belongs to another version of detector", "build and install both again");
  return table;
}

}  // namespace detector
