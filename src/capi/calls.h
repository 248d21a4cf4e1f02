// What every function of the C API does with its arguments and its failures.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <new>
#include <stdexcept>
#include <string_view>

#include "base/text.h"
#include "build_config.h"
#include "detector/detector_c.h"
#include "detector/error.h"

namespace detector::capi {

constexpr const char* kUnknownField =
    "the options set a field that version " DETECTOR_VERSION " lacks; update the library";

struct BadArgument : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline detector_status report(detector_status status, std::string_view message, detector_error* error) {
  if (error == nullptr) return status;
  std::size_t length = std::min(message.size(), sizeof error->message - 1);
  while (length > 0 && length < message.size() && (message[length] & 0xC0) == 0x80) --length;  // Whole characters.
  error->message[message.copy(error->message, length)] = '\0';
  return status;
}

template <class Action>
detector_status attempt(detector_error* error, Action action) {
  try {
    action();
    return report(DETECTOR_OK, "", error);
  } catch (const BadArgument& failure) {
    return report(DETECTOR_INVALID_ARGUMENT, failure.what(), error);
  } catch (const Error& failure) {
    return report(DETECTOR_FAILED, failure.what(), error);
  } catch (const std::bad_alloc&) {
    return report(DETECTOR_OUT_OF_MEMORY, "out of memory; use a smaller size, or free some memory", error);
  } catch (const std::exception& failure) {
    return report(DETECTOR_INTERNAL_ERROR, failure.what(), error);
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw BadArgument(concat("the argument `", name, "` is NULL"));
  return pointer;
}

inline int checked_constant(int value, int last, const char* name) {
  if (value >= 0 && value <= last) return value;
  throw BadArgument(concat("`", name, "` is ", value, "; use one of the header's constants"));
}

template <class Enum>
Enum checked_enum(int value, Enum last, const char* name) {
  return static_cast<Enum>(checked_constant(value, static_cast<int>(last), name));
}

/// A program built with an earlier header passes a shorter struct, of one of the `earlier_sizes`. One built with a
/// later header may pass a longer one, as long as it leaves the new fields at zero.
template <class Options>
Options checked_options(const Options* given, Options options, std::initializer_list<std::size_t> earlier_sizes = {}) {
  constexpr std::size_t kLongestCredible = 4096;
  if (given == nullptr) return options;
  const auto* bytes = reinterpret_cast<const char*>(given);
  std::size_t size = 0;
  std::memcpy(&size, bytes, sizeof size);
  const bool earlier = std::count(earlier_sizes.begin(), earlier_sizes.end(), size) > 0;
  if ((size < sizeof(Options) && !earlier) || size > kLongestCredible) {
    throw BadArgument(
        concat("`struct_size` is ", size, ", not ", sizeof(Options), "; start from the header's _INIT macro"));
  }
  const std::size_t known = std::min(size, sizeof(Options));
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) throw BadArgument(kUnknownField);
  std::memcpy(&options, bytes, known);
  return options;
}

/// Shows C the vector that `get` returns, or nothing after a failure.
template <class Item, class Get>
detector_status give_array(const Item** items, const char* name, std::size_t* count, detector_error* error, Get get) {
  return attempt(error, [&] {
    *required(count, "count") = 0;
    *required(items, name) = nullptr;
    const auto& vector = get();
    if (!vector.empty()) *items = reinterpret_cast<const Item*>(vector.data());
    *count = vector.size();
  });
}

}  // namespace detector::capi
