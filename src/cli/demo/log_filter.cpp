#include "cli/demo/log_filter.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace detector::cli {
namespace {

void write_line(int descriptor, std::string_view line) {
  while (!line.empty()) {
    const ssize_t count = write(descriptor, line.data(), line.size());
    if (count < 0 && errno != EINTR) return;
    if (count > 0) line.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace

LogFilter::LogFilter(io::Passwords passwords)
    : passwords_(std::move(passwords)), true_stderr_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
  int ends[2];
  if (!true_stderr_.valid() || pipe2(ends, O_CLOEXEC) != 0)
    throw Error("cannot open a pipe: " + describe_errno(errno), "raise ulimit -n");
  pipe_ = Descriptor(ends[0]);
  const Descriptor inlet(ends[1]);
  thread_ = std::thread([this] { pass_on(); });
  dup2(inlet.get(), STDERR_FILENO);
  cpp_stdout_ = std::cout.rdbuf(std::cerr.rdbuf());
#ifdef __GLIBC__  // Its manual allows the assignment.
  c_stdout_ = std::exchange(stdout, stderr);
#endif
}

LogFilter::~LogFilter() {
#ifdef __GLIBC__
  stdout = c_stdout_;
#endif
  std::cout.rdbuf(cpp_stdout_);
  dup2(true_stderr_.get(), STDERR_FILENO);
  closing_ = true;
  thread_.join();
}

void LogFilter::pass_on() {
  std::string pending;
  // A process that GStreamer has started may keep the pipe open, so its end is not waited for.
  for (;;) {
    const bool last = closing_;
    pollfd watched = {pipe_.get(), POLLIN, 0};
    const int ready = poll(&watched, 1, last ? 0 : 200);
    if (ready == 0 && last) break;
    if (ready <= 0) continue;
    char bytes[4096];
    const ssize_t count = read(pipe_.get(), bytes, sizeof bytes);
    if (count <= 0) break;
    pending.append(bytes, static_cast<std::size_t>(count));
    for (std::size_t end = pending.find('\n'); end != std::string::npos; end = pending.find('\n')) {
      write_line(true_stderr_.get(), passwords_.hide(pending.substr(0, end)) + "\n");
      pending.erase(0, end + 1);
    }
  }
  write_line(true_stderr_.get(), passwords_.hide(pending));
}

}  // namespace detector::cli
