// The words of a command line that are no flags: the model's files, the data set and the inputs.
#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"

namespace detector::cli {

using Words = std::vector<std::string>;

// Each throws UsageError.

/// Sorts the words that were typed into the draft's files, data set and inputs.
void assign_files(const Words& typed, Draft& draft);

/// A -config file's words are all the model's, so none is taken for an input, or an input for one of them.
void assign_config_files(const Words& words, Draft& draft);

/// Whether the words or -model name a model, which then replaces that of a -config file.
bool names_a_model(const Words& words, Draft draft);

/// Checks that the command has the files that it needs, and finds those of a model that goes by its name.
void settle_model(Draft& draft);

/// All of the above, for each of the models of `serve`.
void settle_served_models(Words words, Draft& draft);

}  // namespace detector::cli
