// Where a container's limits are written.
#pragma once

#include <string>
#include <vector>

namespace detector {

struct CgroupFolder {
  std::string path;      ///< It need not exist.
  bool unified = false;  ///< Of version 2, whose files have other names.
};

/// The process's own cgroups for a controller such as "cpu", and all their ancestors, since a limit in any of them
/// binds. `root` goes before /proc and /sys.
std::vector<CgroupFolder> cgroup_folders(const std::string& controller, const std::string& root = "");

}  // namespace detector
