#include "backends/opencl/runner.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/clock.h"

namespace detector::opencl {

cl_int Slot::status_word(int word) {
  cl_int words[kStatusWords];
  std::memcpy(words, status->host(), sizeof words);
  return words[word];
}

Runner::Runner(std::shared_ptr<const Network> network, int batch)
    : network_(std::move(network)), batch_(batch), zeros_(network_->layout.zeros * network_->program->value_bytes()) {
  status_step_.kernel = Kernel::export_status;
  status_step_.activity = "returning " + describe_layer(network_->operations.back().step.arguments.layer);
  for (const Network::Operation& decoder : network_->decoders) decode_steps_.push_back(decoder.step);
}

Runner::~Runner() {
  for (Slot& slot : slots) {
    if (slot.input) slot.input->close(*queue_);
    if (slot.status) slot.status->close(*queue_);
    if (slot.list) slot.list->close(*queue_);
    for (Staging& result : slot.results) result.close(*queue_);
  }
}

// After a failure, nobody knows which commands ran or which buffers are mapped.
template <class Work>
void Runner::unless_failed(Work work) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    work();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void Runner::allocate(Progress& progress) {
  const Network& network = *network_;
  progress.note(allocating_);
  queue_.emplace(*network.session, *network.program, progress);
  for (const Layout::Room& room : network.layout.buffers) {
    const std::size_t bytes = network.layout.values(room, batch_) * network.program->value_bytes();
    tensors_.push_back(network.session->allocate(CL_MEM_READ_WRITE, bytes));
    if (zeros_.empty()) continue;
    queue_->write(tensors_.back().get(), zeros_.data(), zeros_.size(), allocating_);
  }
  for (Slot& slot : slots) allocate_slot(slot);
  queue_->finish();
}

void Runner::allocate_slot(Slot& slot) {
  const Session& session = *network_->session;
  slot.input.emplace(session, Staging::Way::to_device, network_->input_bytes(batch_));
  slot.status.emplace(session, Staging::Way::to_host, kStatusWords * sizeof(cl_int));
  if (network_->boxes > 0) slot.list.emplace(session, Staging::Way::to_host, network_->list_bytes(batch_));
  for (const Network::Result& result : network_->results) {
    slot.results.emplace_back(session, Staging::Way::to_host, result.shape.size() * batch_ * sizeof(float));
  }
  slot.input->give_to_host(*queue_, 0, allocating_);
}

void Runner::launch(const Network::Operation& operation, const Slot& slot) {
  const bool is_input = &operation == network_->operations.data();
  const BoundStep& step = is_input && slot.pictures ? network_->resize : operation.step;
  cl_mem constants = is_input ? slot.input->buffer() : step.third >= 0 ? tensor(step.third) : operation.constants.get();
  queue_->launch(step, {tensor(step.out), tensor(step.in), tensor(step.other), constants}, slot.images);
}

void Runner::take_input(Slot& slot) {
  const std::string& activity = network_->operations.front().step.activity;
  slot.input->give_to_device(*queue_, slot.input_bytes, activity);
  slot.status->give_to_device(*queue_, 0, activity);
  if (slot.list) slot.list->give_to_device(*queue_, 0, activity);
  for (Staging& result : slot.results) result.give_to_device(*queue_, 0, activity);
}

void Runner::launch_decoders(const Slot& slot) {
  for (std::size_t i = 0; i < decode_steps_.size(); ++i) {
    BoundStep& step = decode_steps_[i];
    step.arguments.number = slot.threshold.value_or(0);
    queue_->launch(step, {slot.list->buffer(), tensor(step.in), nullptr, network_->decoders[i].constants.get()},
                   slot.images);
  }
}

void Runner::return_results(Slot& slot) {
  const bool decodes = slot.threshold && slot.list;
  if (decodes) launch_decoders(slot);
  const auto for_each_wanted = [&](auto action) {
    for (std::size_t i = 0; i < slot.results.size(); ++i) {
      const Network::Result& result = network_->results[i];
      if (slot.wants(result)) action(result, slot.results[i]);
    }
  };
  for_each_wanted([&](const Network::Result& result, const Staging& staging) {
    queue_->launch(result.step, {staging.buffer(), tensor(result.step.in)}, slot.images);
  });
  queue_->launch_items(status_step_, {slot.status->buffer()}, 1, 0, 1);
  // A driver may drain the queue inside a map or a read that was not to block, and that would show no progress.
  queue_->follow();
  for_each_wanted([&](const Network::Result& result, Staging& staging) {
    staging.give_to_host(*queue_, result.shape.size() * slot.images * sizeof(float), result.step.activity);
  });
  // The count is not known yet, so how much to copy is guessed from the batch before. Mapping all of it costs nothing.
  std::size_t list_bytes = network_->list_bytes(slot.images);
  if (decodes) {
    if (slot.list->is_copied())
      list_bytes = std::min(list_bytes, expected_candidates_ * network_->record_format.bytes());
    slot.list->give_to_host(*queue_, list_bytes, status_step_.activity);
  }
  slot.status->give_to_host(*queue_, kStatusWords * sizeof(cl_int), status_step_.activity);
  slot.input->give_to_host(*queue_, 0, status_step_.activity);
  queue_->finish();
  if (decodes) return_remaining_candidates(slot, list_bytes);
}

void Runner::return_remaining_candidates(Slot& slot, std::size_t returned_bytes) {
  const std::size_t count = static_cast<cl_uint>(slot.status_word(kCandidates));
  if (count > network_->boxes * slot.images) throw CallFailure("it counted more boxes than the network has");
  expected_candidates_ = count + count / 2 + kSpareCandidates;
  const std::size_t bytes = count * network_->record_format.bytes();
  if (bytes <= returned_bytes) return;
  slot.list->give_to_host(*queue_, bytes, status_step_.activity);
  queue_->finish();
}

void Runner::run(Slot& slot) {
  unless_failed([&] {
    const Stopwatch watch;
    take_input(slot);
    for (const Network::Operation& operation : network_->operations) launch(operation, slot);
    return_results(slot);
    slot.times.network_ms = watch.ms();
  });
}

std::vector<double> Runner::time_operations(Slot& slot) {
  std::vector<double> times;
  unless_failed([&] {
    take_input(slot);
    queue_->finish();
    for (const Network::Operation& operation : network_->operations) {
      launch(operation, slot);
      times.push_back(queue_->finish_timed());
    }
    return_results(slot);
  });
  return times;
}

}  // namespace detector::opencl
