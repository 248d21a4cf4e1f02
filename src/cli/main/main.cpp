#include <algorithm>

#include "cli/commands.h"

int main(int argc, char** argv) { return detector::cli::run_program({argv + std::min(argc, 1), argv + argc}); }
