// The commands. Each returns its exit status, or throws an Error that ends the program.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace detector::cli {

int run_test(const Arguments& arguments);
int run_demo(const Arguments& arguments);
int run_serve(const Arguments& arguments);
int run_map(const Arguments& arguments);
int run_valid(const Arguments& arguments);
int run_recall(const Arguments& arguments);
int run_calc_anchors(const Arguments& arguments);
int run_bench(const Arguments& arguments);
int run_dump(const Arguments& arguments);
int run_export(const Arguments& arguments);
int run_devices(const Arguments& arguments);
int run_selftest(const Arguments& arguments);
int run_pull(const Arguments& arguments);

/// The whole program: parses `words`, runs the command and reports what it throws.
int run_program(const std::vector<std::string>& words);

}  // namespace detector::cli
