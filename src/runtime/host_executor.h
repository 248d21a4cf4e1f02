// The queue of a back end that computes on the caller's thread.
#pragma once

#include <array>

#include "runtime/backend.h"

namespace detector {

class HostExecutor : public Executor {
 public:
  void submit(const Request& request) final { queue_.at((oldest_ + waiting_++) % queue_.size()) = request; }

  void wait(Response& response) final {
    const Request request = queue_.at(oldest_);
    oldest_ = (oldest_ + 1) % queue_.size();
    --waiting_;
    response.times = {};
    response.non_finite_layer.reset();
    response.candidates.resize(request.threshold ? request.count : 0);
    response.tensors.resize(request.threshold ? 0 : request.count);
    for (int image = 0; image < request.count; ++image) run(request, image, response);
  }

 private:
  /// Fills in one image's entry of the response, and adds to its times.
  virtual void run(const Request& request, int image, Response& response) = 0;

  std::array<Request, 2> queue_;
  std::size_t oldest_ = 0;
  std::size_t waiting_ = 0;
};

}  // namespace detector
