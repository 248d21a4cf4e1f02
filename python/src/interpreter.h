// Living with the interpreter.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <string>

#include "detector/error.h"

namespace detector::python {

namespace nb = nanobind;

/// Lets other Python threads run during its life.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // An interpreter that is exiting unwinds the daemon threads that come back to it, which would abort the process.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

/// Paths cross as bytes, since they need not be UTF-8.
inline std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// Writes to the logger "detector". The caller need not hold the GIL.
void log_to_python(Severity severity, const std::string& line);

}  // namespace detector::python
