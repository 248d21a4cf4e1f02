// Resuming: which inputs a run over pictures has done, and what it found in them. Methods throw Error.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>

#include "io/callbacks.h"
#include "io/journal.h"
#include "io/journal_entry.h"
#include "io/picture_options.h"
#include "io/scratch.h"

namespace detector::io {

/// The journal's first record holds the run's settings, and each further one an input.
class Checkpoint {
 public:
  enum class Past { none, unreadable, done };

  /// Opens the journal of `options.out`. With `resume`, one of other settings is refused; without, it is emptied.
  /// `own_file`, unless empty, is one that this run writes and does not read. A resumed run does not read it either.
  Checkpoint(const PictureRunOptions& options, const ModelInfo& model, const std::string& own_file,
             const Callbacks& callbacks);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  /// A run that failed leaves its journal only if that is worth resuming.
  ~Checkpoint();

  /// Whether there is an earlier run to go on with.
  bool resumed() const { return resumed_; }

  /// Gives the entries of the earlier runs, in order. Call it once, before `add`. `use` returns whether the input's
  /// files have all been written by now.
  void replay(const std::function<bool(const JournalEntry&)>& use);
  /// Lets `claim` take a file that an earlier run wrote for done, should it now be among the inputs.
  void pass_over(const std::string& path) { count(path, Past::done); }

  /// What became of the input. An entry is given out once, so an input that is named twice is done twice.
  Past claim(const std::string& path);
  void add(const JournalEntry& entry);

  /// The results have been written, of all inputs or of those before an interrupt.
  void close(bool complete);

 private:
  bool has_moved_from(const std::filesystem::path& folder) const;
  void set_aside();
  std::string key_of(const std::string& path) const;
  void count(const std::string& path, Past past);

  const Callbacks& callbacks_;
  bool resume_;
  int classes_;
  std::filesystem::path folder_;
  Journal journal_;
  std::string earlier_folder_;  // Set if the earlier runs' relative paths would mean other files here.
  std::string set_aside_;       // The copy of a journal that this run replaced.
  bool resumed_ = false;
  bool keep_ = false;
  std::size_t entries_ = 0;
  ScratchMap unclaimed_;
};

}  // namespace detector::io
