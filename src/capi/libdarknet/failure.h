// Darknet's C functions have no way to say why they failed, so the reason goes to stderr.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "detector/error.h"

namespace detector::shim {

inline void print_line(const char* line) { std::fprintf(stderr, "libdarknet: %s\n", line); }

inline void log_to_stderr(Severity /*severity*/, const std::string& line) { print_line(line.c_str()); }

/// The result of `action`, or `failed` if it throws.
template <class Result, class Action>
Result attempt(Result failed, Action action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    print_line("out of memory; use a smaller size or batch, or free some memory");
  } catch (const std::exception& failure) {
    print_line(failure.what());
  }
  return failed;
}

template <class T>
T* required(T* pointer, const std::string& what) {
  if (pointer == nullptr) throw Error(what + " is null", "check the call that made it");
  return pointer;
}

/// Zeroed, and never null. Darknet's callers may release it with `free`.
template <class T>
T* allocate(std::size_t count) {
  void* memory = std::calloc(count == 0 ? 1 : count, sizeof(T));
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<T*>(memory);
}

/// Darknet's callers may release it with `free`.
inline char* copy_text(const std::string& text) {
  char* copy = allocate<char>(text.size() + 1);
  text.copy(copy, text.size());
  return copy;
}

}  // namespace detector::shim
