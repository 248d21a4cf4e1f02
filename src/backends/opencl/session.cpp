#include "backends/opencl/session.h"

#include <algorithm>

#include "base/memory.h"
#include "base/text.h"

namespace detector::opencl {
namespace {

constexpr const char* kShrink = "use a smaller size or batch, the precision fp16, or the device cpu";

}  // namespace

std::shared_ptr<Session> Session::open(const Hardware& hardware, const Settings& settings) {
  const auto health = std::make_shared<Health>(concat(hardware.id(), " (", hardware.name, ")"));
  std::shared_ptr<Session> session = make_guarded<Session>(health, settings.deadline_s);
  session->hardware = hardware;
  session->settings = settings;
  session->health = health;
  return session;
}

std::size_t Session::allocation_limit() const { return std::min(hardware.allocation_bytes, settings.allocation_bytes); }

void Session::require_allocation(std::size_t bytes, const std::string& what) const {
  if (bytes <= allocation_limit()) return;
  throw Error(concat(what, " would take ", describe_bytes(static_cast<double>(bytes)), ", but ", hardware.id(),
                     " allows ", describe_bytes(static_cast<double>(allocation_limit())), " in one buffer"),
              kShrink);
}

void Session::require_total(double bytes, const std::string& what, double held_bytes) const {
  const auto memory = static_cast<double>(hardware.memory_bytes) - held_bytes;
  if (bytes > memory) {
    throw Error(concat(what, " would take ", describe_bytes(bytes), ", but ", hardware.id(), " has ",
                       describe_bytes(memory), " left"),
                kShrink);
  }
  if (hardware.shares_memory) require_memory(bytes, what);
}

Buffer Session::allocate(cl_mem_flags flags, std::size_t bytes, const void* contents) const {
  require_allocation(bytes, "a buffer");
  if (contents != nullptr) flags |= CL_MEM_COPY_HOST_PTR;
  return create("clCreateBuffer", hardware.cl.clCreateBuffer, hardware.cl.clReleaseMemObject, context.get(), flags,
                bytes, const_cast<void*>(contents));
}

}  // namespace detector::opencl
