// How many contexts and threads a run over many pictures gets.
#pragma once

#include <cstddef>

#include "cli/arguments.h"
#include "detector/model.h"

namespace detector::cli {

struct Crew {
  int workers = 1;         ///< Each has a context.
  bool asked_for = false;  ///< The user gave that number.
  int batch = 1;
  int in_flight = 1;  ///< Batches that a worker submits before it waits.
  int helpers = 1;    ///< Threads that decode and encode.
};

/// The threads that the workers share on the CPU. `asked` is -threads, or 0.
int total_threads(int asked);

/// The workers on the CPU. `asked` is -workers, or 0.
int cpu_workers(int asked, int threads, std::size_t pictures);

/// `load_detector`, with each CPU worker's share of the threads.
Model load_for_crew(const Arguments& arguments, std::size_t pictures);

/// For the device that the model has gone to.
Crew crew_for(const ModelInfo& model, int asked_workers, int threads, std::size_t pictures, bool tiled);

}  // namespace detector::cli
