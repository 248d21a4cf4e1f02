#include "video/frame_size.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <system_error>

#include "io/source_name.h"

namespace detector::video {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostInputs = 100;            // Each file costs a decoder's start.
constexpr std::chrono::seconds kStreamPatience{5};  // A camera that is down must not hold up the others, or the ports.
constexpr std::chrono::hours kFilePatience{1};

bool can_be_read_twice(const Input& input) {
  std::error_code ignored;
  return !input.stream && std::filesystem::is_regular_file(io::local_path(input.path), ignored);
}

std::shared_ptr<OpenedSource> open_early(const Input& input) {
  auto opened = std::make_shared<OpenedSource>();
  try {
    opened->connection = std::make_unique<Connection>(input.make_source(), opened->token);
  } catch (const Error&) {
    return nullptr;
  }
  return opened;
}

}  // namespace

std::optional<PictureSize> common_frame_size(std::vector<Input>& inputs) {
  const auto first_in_turn = std::find_if(inputs.begin(), inputs.end(), [](const Input& one) { return one.in_turn; });
  const auto waits = [&](const Input& input) { return input.in_turn && &input != &*first_in_turn; };
  const auto is_out_of_reach = [&](const Input& input) { return waits(input) && !can_be_read_twice(input); };
  if (inputs.size() > kMostInputs || std::any_of(inputs.begin(), inputs.end(), is_out_of_reach)) return std::nullopt;

  for (Input& input : inputs) {
    if (!waits(input)) input.opened = open_early(input);
  }
  const bool streams = std::any_of(inputs.begin(), inputs.end(), [](const Input& input) { return input.stream; });
  const Clock::time_point deadline = Clock::now() + (streams ? kStreamPatience : kFilePatience);
  std::optional<PictureSize> common;
  for (const Input& input : inputs) {
    const std::shared_ptr<OpenedSource> opened = waits(input) ? open_early(input) : input.opened;
    const std::optional<PictureSize> size = opened ? opened->connection->next_size(deadline) : std::nullopt;
    if (!size || (common && *size != *common)) return std::nullopt;
    common = size;
  }
  return common;
}

}  // namespace detector::video
