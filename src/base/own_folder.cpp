#include "base/own_folder.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <memory>

namespace detector {
namespace {

std::string find_own_folder() {
  Dl_info symbol{};
  void* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_own_folder), &symbol, &map, RTLD_DL_LINKMAP);
  const char* library = map != nullptr ? static_cast<const link_map*>(map)->l_name : "";  // The program's is empty.
  const std::unique_ptr<char, void (*)(void*)> real(realpath(*library != 0 ? library : "/proc/self/exe", nullptr),
                                                    free);
  const std::string path = real ? real.get() : "/";
  return path.substr(0, path.rfind('/'));
}

// Found at load time: a library opened by a relative path cannot be located once its host changes directory.
[[maybe_unused]] const std::string& kFoundEarly = own_folder();

}  // namespace

const std::string& own_folder() {
  static const std::string folder = find_own_folder();
  return folder;
}

}  // namespace detector
