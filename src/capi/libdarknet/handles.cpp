#include "capi/libdarknet/handles.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "capi/libdarknet/failure.h"

namespace detector::shim {
namespace {

static_assert(offsetof(network, batch) == 4 && offsetof(network, inputs) == 260 && offsetof(network, h) == 276 &&
                  sizeof(network) == 656,
              "programs compiled with Darknet's header expect these on a 64-bit system");

struct Entry {
  std::shared_ptr<Session> session;
  const network* address = nullptr;
};

struct Registry {
  std::mutex mutex;
  std::map<std::uint64_t, Entry> entries;
  std::uint64_t last_id = 0xDA7C'4E70'0000'0000;  // Unlike any address or small number.
};

// Never destroyed at exit, when the GPU's runtime may be gone already.
Registry& registry() {
  static auto* const all = new Registry;
  return *all;
}

std::shared_ptr<Session> find_session(std::uint64_t id) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().entries.find(id);
  return found == registry().entries.end() ? nullptr : found->second.session;
}

}  // namespace

network* open_handle(std::shared_ptr<Session> session, int batch) {
  std::unique_ptr<network, decltype(&std::free)> net(allocate<network>(1), &std::free);
  const Shape input = session->info().input;
  net->batch = batch < 1 ? session->file_batch() : batch;
  net->inputs = static_cast<int>(input.size());
  net->h = input.h;
  net->w = input.w;
  net->c = input.c;
  const std::lock_guard lock(registry().mutex);
  net->session_id = ++registry().last_id;
  registry().entries.emplace(net->session_id, Entry{std::move(session), net.get()});
  return net.release();
}

void close_handle(const network& net) {
  const std::shared_ptr<Session> session = find_session(net.session_id);  // So that it ends outside the lock.
  const std::lock_guard lock(registry().mutex);
  registry().entries.erase(net.session_id);
}

bool is_open_handle(const void* address) {
  const std::lock_guard lock(registry().mutex);
  return std::any_of(registry().entries.begin(), registry().entries.end(), [&](const auto& entry) {
    return entry.second.address == address && entry.second.address->session_id == entry.first;
  });
}

// The id alone could be what an earlier call has left on the stack.
[[gnu::no_sanitize_address]] bool is_copy_of_open_handle(const network& bytes) {
  const std::shared_ptr<Session> session = find_session(bytes.session_id);
  return session && session->info().input == Shape{bytes.c, bytes.h, bytes.w};
}

Turn::Turn(const network* net) : session_(find_session(required(net, "the network")->session_id)) {
  if (!session_) throw Error("the network has been freed, or was never loaded", "load it first");
  lock_ = session_->take_turn();
}

}  // namespace detector::shim
