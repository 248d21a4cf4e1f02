#include "base/shared_library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace detector {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates, std::string remedy)
    : remedy_(std::move(remedy)) {
  std::string reason;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) {
      path_ = candidate;
      return;
    }
    // Why a file that exists would not load says more than "no such file".
    const char* words = dlerror();
    if (words != nullptr && (reason.empty() || access(candidate.c_str(), F_OK) == 0)) reason = words;
  }
  throw Error("cannot load " + reason, remedy_);
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw Error({path_}, concat("the library has no function ", name), remedy_);
  return address;
}

}  // namespace detector
