// The device's side of an executor: its tensors and its queue. But for the constructor, only jobs call it.
#pragma once

#include <array>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "backends/opencl/network.h"
#include "backends/opencl/staging.h"

namespace detector::opencl {

/// All that one batch in flight owns. Between its jobs, the host may use it.
struct Slot {
  /// Whether this batch returns that tensor.
  bool wants(const Network::Result& result) const {
    return threshold ? prototypes && result.is_prototypes : result.is_output;
  }
  /// One word of the status, once the batch is over.
  cl_int status_word(int word);

  std::optional<Staging> input;
  std::optional<Staging> status;
  std::optional<Staging> list;   ///< Of candidates, if the network has heads.
  std::vector<Staging> results;  ///< For each of Network::results.
  int images = 0;
  bool pictures = false;        ///< Whether `input` holds pictures rather than tensors.
  std::size_t input_bytes = 0;  ///< Those in use.
  std::optional<float> threshold;
  bool prototypes = false;
  StageTimes times;
};

class Runner {
 public:
  Runner(std::shared_ptr<const Network> network, int batch);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  void allocate(Progress& progress);
  void run(Slot& slot);
  /// The time of each of Network::operations.
  std::vector<double> time_operations(Slot& slot);

  std::array<Slot, 2> slots;

 private:
  template <class Work>
  void unless_failed(Work work);
  void allocate_slot(Slot& slot);
  void launch(const Network::Operation& operation, const Slot& slot);
  void take_input(Slot& slot);
  void launch_decoders(const Slot& slot);
  void return_results(Slot& slot);
  void return_remaining_candidates(Slot& slot, std::size_t returned_bytes);
  cl_mem tensor(int index) const { return index < 0 ? nullptr : tensors_[index].get(); }

  static constexpr std::size_t kSpareCandidates = 64;

  std::shared_ptr<const Network> network_;
  int batch_;
  const std::string allocating_ = "allocating the tensors";
  Step status_step_;
  std::vector<BoundStep> decode_steps_;  ///< Copies, since they hold the threshold of a request.
  std::size_t expected_candidates_ = kSpareCandidates;
  Bytes zeros_;
  std::vector<Buffer> tensors_;
  std::exception_ptr failure_;
  std::optional<Queue> queue_;  ///< The last, so that it has drained before any memory is freed.
};

}  // namespace detector::opencl
