// A run over pictures: their boxes, tracks, result file, drawings, crops, labels, data set and journal.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/callbacks.h"
#include "io/checkpoint.h"
#include "io/events.h"
#include "io/picture_files.h"
#include "io/picture_pipeline.h"
#include "io/results.h"
#include "vision/trails.h"

namespace detector::io {

struct PictureCallbacks : Callbacks {
  /// Gets each picture that was read, in order, before its files are written.
  std::function<void(const Picture&)> detected = [](const Picture& /*picture*/) {};
  /// Gets each picture's drawing after that, until it returns false. If it is empty, less is drawn.
  std::function<bool(const ImageView&)> show;
};

struct PictureList {
  PathList paths;
  bool failed = false;  ///< An input could not be listed, which has been reported.
};

/// As `for_each_input` lists them, but no wildcard leads into the folders that the run writes to. Throws Error.
PictureList list_pictures(const std::vector<std::string>& inputs, const std::string& out_dir, bool save_crops,
                          const Callbacks& callbacks);

/// Call `detect_all` once or `detect_one` for each picture, then `finish`. What fails for one picture is reported, and
/// the run goes on. Methods throw Error for what ends it.
class PictureRun {
 public:
  /// `list` is null if the paths will come one by one; JSON Lines and CSV then grow by whole frames. `guard` knows the
  /// inputs other than pictures. Of the workload, the workers and threads are read.
  PictureRun(const Model& model, Workload workload, PictureRunOptions options, const PictureList* list,
             OutputGuard guard, PictureCallbacks callbacks);

  /// Opens the outputs, and with `resume` takes up the results of the earlier runs.
  void open();

  void detect_all();
  /// Nothing is read ahead, and the picture's files are written when it returns.
  void detect_one(const std::string& path);

  /// Completes the results and the journal. `complete` is false for a run that was stopped, which can be resumed.
  void finish(bool complete);

  bool failed() const { return failed_; }
  bool any_read() const { return any_read_; }
  Tallies counts() const { return counter_.tallies(); }

 private:
  struct Annotation {
    bool failed_before = false;  // In an earlier run, which gave the picture a frame_id.
    TrackIds track_ids;
    Trails trails;
    std::vector<Detection> candidates;  // What the tracker was given.
    Tallies counts;
    bool drawn = false;
    EncodedFiles encoded;
  };
  struct Annotated {
    Picture picture;
    Annotation annotation;
    bool saved = false;
  };

  PicturePipelineOptions pipeline_options_for(Workload workload) const;
  bool results_grow() const;
  void open_events();
  void open_results();
  bool may_complete(const std::string& name, bool grows, bool complete) const;
  bool replay(const JournalEntry& entry);
  bool start(const std::string& path);
  void finish_oldest();
  void record(Picture& picture, Annotation& annotation);
  void track(Picture& picture, Annotation& annotation);
  ImageView draw(Picture& picture, Annotation& annotation) const;
  void encode(Picture& picture, Annotation& annotation) const;
  bool save_files(const Picture& picture, const Annotation& annotation, const PictureFiles::Names& names);
  void save_last_drawing();
  bool attempt(const std::function<void()>& action);
  void fail(const Error& error);

  const Model model_;
  const ModelInfo& info_;
  const PictureRunOptions options_;
  const PictureList* const list_;
  PictureCallbacks callbacks_;
  Tracker tracker_;
  Trails trails_;
  NamedCounter counter_;
  OutputGuard guard_;
  PictureFiles files_;
  std::deque<Annotation> pending_;  // One for each picture in the pipeline, whose threads write to them.
  PicturePipeline pipeline_;
  std::optional<LabelExport> export_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<ResultWriter> results_;
  std::optional<EventWriter> events_;
  std::optional<Annotated> latest_;  // For `last_drawing`.
  std::int64_t frame_id_ = 0;
  std::int64_t tracked_frame_id_ = 0;
  bool failed_;
  bool any_read_ = false;
};

}  // namespace detector::io
