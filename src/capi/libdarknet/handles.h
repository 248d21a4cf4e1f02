// Darknet's `network`: a struct that callers copy and free by themselves, so it only names its session.
#pragma once

#include <memory>
#include <mutex>

#include "capi/libdarknet/session.h"
#include "darknet/darknet.h"

namespace detector::shim {

/// The caller may release the result with `free`.
network* open_handle(std::shared_ptr<Session> session, int batch);

/// Ends the session, once its running call is over, and leaves the struct alone. It may have ended already.
void close_handle(const network& net);

/// Whether `open_handle` gave that address, for a session that has not ended. Any other address is not read.
bool is_open_handle(const void* address);

/// Whether those bytes, which may be anything, are a copy of such a handle.
bool is_copy_of_open_handle(const network& bytes);

/// The sole use of a network's session, for which other threads wait.
class Turn {
 public:
  /// Throws Error for a network that is null or freed.
  explicit Turn(const network* net);

  Session* operator->() const { return session_.get(); }

 private:
  std::shared_ptr<Session> session_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace detector::shim
