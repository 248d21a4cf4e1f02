// How the engine's long work over many files reports to Python.
#pragma once

#include "interpreter.h"
#include "io/callbacks.h"

namespace detector::python {

/// A file that cannot be read draws a warning, and Ctrl-C ends the work. The caller need not hold the GIL.
inline io::Callbacks python_callbacks(const LogSink& log = log_to_python) {
  io::Callbacks callbacks;
  callbacks.log = log;
  callbacks.failed = [log](const Error& error) { log(Severity::warning, error.what()); };
  callbacks.poll = [] {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  return callbacks;
}

}  // namespace detector::python
