// How much memory the process may still take.
#pragma once

#include <cstddef>
#include <string>

namespace detector {

/// The least of what the system has available, and what the cgroup and the process's own limits leave.
std::size_t available_memory();

/// Refuses, before the allocation, what would end in swapping or the OOM killer. `what` is, say, "the network's
/// tensors".
void require_memory(double bytes, const std::string& what);

/// The most that the process has had resident.
std::size_t peak_resident_bytes();

}  // namespace detector
