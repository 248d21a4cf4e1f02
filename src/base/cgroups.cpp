#include "base/cgroups.h"

#include <cstddef>
#include <fstream>

#include "base/text.h"

namespace detector {

std::vector<CgroupFolder> cgroup_folders(const std::string& controller, const std::string& root) {
  std::vector<CgroupFolder> folders;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // "ID:CONTROLLERS:/PATH"
    const std::size_t first_colon = line.find(':');
    const std::size_t second_colon = line.find(':', first_colon + 1);
    if (second_colon == std::string::npos) continue;
    const std::string controllers = line.substr(first_colon + 1, second_colon - first_colon - 1);
    const bool unified = controllers.empty();
    if (!unified && concat(",", controllers, ",").find(concat(",", controller, ",")) == std::string::npos) continue;
    const std::string mount = concat(root, "/sys/fs/cgroup", unified ? "" : "/" + controller);
    for (std::string path = line.substr(second_colon + 1);; path.resize(path.rfind('/'))) {
      folders.push_back({mount + path, unified});
      if (path.find('/') == std::string::npos) break;
    }
  }
  return folders;
}

}  // namespace detector
