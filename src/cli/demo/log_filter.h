// FFmpeg, GStreamer and OpenCV print a source's whole address when they are asked for their logs, and at times unasked.
#pragma once

#include <atomic>
#include <cstdio>
#include <streambuf>
#include <thread>

#include "base/descriptor.h"
#include "io/passwords.h"

namespace detector::cli {

/// While it exists, stderr passes through a pipe whose reader hides the passwords. So does what libraries print on
/// stdout; our own results go to its descriptor directly. Make it before any other thread prints.
class LogFilter {
 public:
  /// Throws Error.
  explicit LogFilter(io::Passwords passwords);
  LogFilter(const LogFilter&) = delete;
  LogFilter& operator=(const LogFilter&) = delete;
  ~LogFilter();

 private:
  void pass_on();

  const io::Passwords passwords_;
  Descriptor true_stderr_;
  Descriptor pipe_;
  std::FILE* c_stdout_ = nullptr;
  std::streambuf* cpp_stdout_ = nullptr;
  std::atomic<bool> closing_{false};
  std::thread thread_;
};

}  // namespace detector::cli
