#include "io/picture_run.h"

#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "darknet/paths.h"
#include "engine/model_defaults.h"
#include "io/box_rules.h"
#include "io/inputs.h"
#include "io/label_text.h"
#include "io/passwords.h"
#include "io/usage_error.h"
#include "vision/encode.h"
#include "vision/scene.h"

namespace detector::io {
namespace {

using State = JournalEntry::State;

PictureRunOptions resolved(PictureRunOptions options, const ModelInfo& model) {
  options.detect = with_model_defaults(options.detect, model);
  return options;
}

}  // namespace

PictureList list_pictures(const std::vector<std::string>& inputs, const std::string& out_dir, bool save_crops,
                          const Callbacks& callbacks) {
  ListingOptions options = listing_options(callbacks);
  if (!out_dir.empty()) options.excluded.push_back(out_dir);
  if (save_crops) options.excluded.push_back(crops_folder(out_dir));
  PictureList list;
  const auto keep = [&](const std::string& path) {
    list.paths.add(path);
    if (list.paths.size() % 4096 == 0) callbacks.progress({"Listing", list.paths.size()});
  };
  list.failed = !for_each_input(inputs, keep, options);
  return list;
}

PictureRun::PictureRun(const Model& model, Workload workload, PictureRunOptions options, const PictureList* list,
                       OutputGuard guard, PictureCallbacks callbacks)
    : model_(model),
      info_(model_.info()),
      options_(resolved(std::move(options), info_)),
      list_(list),
      callbacks_(std::move(callbacks)),
      tracker_(tracker_for(options_.detect)),
      counter_(options_.count_lines, options_.count_zones),
      guard_(std::move(guard)),
      files_(options_, guard_, list == nullptr, callbacks_.log),
      pipeline_(model_, pipeline_options_for(workload)),
      failed_(list != nullptr && list->failed) {
  if (list_ == nullptr) return;
  std::string path;
  for (PathList::Reader reader(list_->paths); reader.next(path);) guard_.protect(path);
}

PicturePipelineOptions PictureRun::pipeline_options_for(Workload workload) const {
  workload.pictures = list_ != nullptr ? list_->paths.size() : 0;
  workload.tiled = options_.tiling.has_value();
  const DetectOptions detect = options_.track ? with_weak_boxes(options_.detect) : options_.detect;
  return pipeline_options(info_, detect, options_.tiling, workload);
}

bool PictureRun::results_grow() const { return list_ == nullptr && result_format(options_.out) != ResultFormat::json; }

void PictureRun::open() {
  check_style(options_.style);
  if (options_.exports()) export_.emplace(options_, info_, guard_, callbacks_.log);
  if (export_ && !options_.resume) export_->check_folder_is_free();  // Before an earlier run's journal is replaced.
  if (!options_.out_dir.empty()) make_folder(options_.out_dir);
  guard_.declare(options_.out);
  if (!options_.events.empty()) open_events();  // First, since a resumed run counts its earlier pictures again.
  if (!options_.out.empty()) open_results();
}

void PictureRun::open_events() {
  guard_.declare(options_.events);
  events_.emplace(options_.events, info_.names, RecordFileOptions{false, false, false, callbacks_.log});
  counter_.listen([this](const CountEvent& event) { events_->add(event, counter_.tallies()); });
}

void PictureRun::open_results() {
  const std::string& out = options_.out;
  const bool stream = is_stream(output_path(out));
  if (stream && options_.resume) throw UsageError("-resume cannot continue " + out, "give -out a regular file");
  const bool own_drawing = list_ != nullptr && options_.out_dir.empty() && !guard_.is_input(options_.last_drawing);
  std::string no_journal;
  try {
    if (!stream && (options_.journal || options_.resume)) {
      checkpoint_.emplace(options_, info_, own_drawing ? options_.last_drawing : "", callbacks_);
    }
  } catch (const NoJournal& error) {
    if (options_.resume) throw;
    no_journal = error.what();
  }
  if (export_ && !(checkpoint_ && checkpoint_->resumed())) export_->check_folder_is_free();
  ResultOptions options;
  options.log = callbacks_.log;
  options.growing = results_grow();
  options.track_column = options_.track;
  options.sole_writer = checkpoint_.has_value();
  results_.emplace(out, result_format(out), info_.names, options);
  if (!no_journal.empty()) warn(callbacks_.log, {}, no_journal, "");
  if (checkpoint_) checkpoint_->replay([&](const JournalEntry& entry) { return replay(entry); });
}

// Brings the results, the tracks and the names of files to where they were after an input of an earlier run. Returns
// whether its files are written.
bool PictureRun::replay(const JournalEntry& entry) {
  ++frame_id_;
  if (entry.state == State::unreadable) return false;
  Picture picture;
  picture.path = entry.path;
  picture.detections = entry.detections;
  Annotation annotation;
  track(picture, annotation);
  if (results_) {
    results_->add({frame_id_, entry.path, entry.width, entry.height}, picture.detections, annotation.track_ids);
  }
  any_read_ = true;
  const PictureFiles::Names names = files_.assign(entry.path);
  if (entry.state != State::done) {
    if (!darknet::path_exists(entry.path)) return false;
    guard_.protect(entry.path);
    if (!attempt([&] { load_image_into(entry.path, info_.input.c, picture.image); })) return false;
    encode(picture, annotation);
    if (!save_files(picture, annotation, names)) return false;
  } else if (export_) {
    export_->add_again(names.stem, entry.width, entry.height, picture.detections);
  }
  if (checkpoint_ && !names.drawing.empty()) checkpoint_->pass_over(names.drawing);
  return true;
}

// Earlier results must not be replaced with a part, or with none by a run in which nothing was read.
bool PictureRun::may_complete(const std::string& name, bool grows, bool complete) const {
  const std::string path = output_path(name);
  if (!complete && !grows && darknet::path_exists(path) && !is_stream(path)) {
    warn(callbacks_.log, {path}, "the run was stopped, so this file is left as it was", "");
    return false;
  }
  if (!any_read_ && (!complete || failed_)) return false;
  if (list_ == nullptr && !grows) guard_.check_inputs(path);
  return true;
}

void PictureRun::finish(bool complete) {
  counter_.finish();
  files_.warn_of_further_labels();
  if (export_ && complete) export_->finish();
  if (export_ && !complete)
    warn(callbacks_.log, {options_.out_dir}, "the run was stopped, so the data set is unfinished", "");
  if (results_ && may_complete(options_.out, results_grow(), complete)) results_->finish();
  if (events_ && may_complete(options_.events, false, complete)) events_->finish();
  if (checkpoint_) checkpoint_->close(complete);
}

void PictureRun::detect_all() {
  Progress progress = {"Pictures", 0, list_->paths.size()};
  callbacks_.progress(progress);
  PathList::Reader reader(list_->paths);
  for (std::string path;;) {
    callbacks_.poll();
    if (!pipeline_.full() && reader.next(path)) {
      if (start(path)) continue;
      ++progress.skipped;
    } else if (pipeline_.empty()) {
      break;
    } else {
      finish_oldest();
    }
    ++progress.done;
    callbacks_.progress(progress);
  }
  save_last_drawing();
}

void PictureRun::detect_one(const std::string& path) {
  if (!files_.add_late_input(path)) {
    fail(Error({path}, "an output would replace this input, so the input is put back", "give another -out_dir"));
  }
  if (start(path)) finish_oldest();
  save_last_drawing();
  if (latest_) pipeline_.recycle(std::exchange(latest_->picture.image, Image()));
}

// Returns false if an earlier run has done it.
bool PictureRun::start(const std::string& path) {
  const Checkpoint::Past past = checkpoint_ ? checkpoint_->claim(path) : Checkpoint::Past::none;
  if (past == Checkpoint::Past::done) return false;
  Annotation& annotation = pending_.emplace_back();
  annotation.failed_before = past == Checkpoint::Past::unreadable;
  PicturePipeline::Postprocess postprocess;
  if (!options_.track && (options_.save_crops || !options_.out_dir.empty())) {  // Tracks are known only in order.
    postprocess = [this, &annotation](Picture& picture) { encode(picture, annotation); };
  }
  pipeline_.add(path, postprocess);
  return true;
}

void PictureRun::finish_oldest() {
  Picture picture = pipeline_.take();
  Annotation annotation = std::move(pending_.front());
  pending_.pop_front();
  if (picture.failure) {
    fail(*picture.failure);
    if (annotation.failed_before) return;
    ++frame_id_;
    if (checkpoint_) checkpoint_->add({State::unreadable, picture.path});
    return;
  }
  record(picture, annotation);

  Annotated& latest = latest_.emplace(Annotated{std::move(picture), std::move(annotation)});
  if (callbacks_.show) {
    const ImageView drawing = draw(latest.picture, latest.annotation);
    save_last_drawing();
    if (!callbacks_.show(drawing)) callbacks_.show = nullptr;
  }
  // The next picture needs the storage. Should none that follows be readable, this one is read again; a pipe cannot be.
  if (!pipeline_.empty() && latest.picture.memory.pixels > 0) {
    pipeline_.recycle(std::exchange(latest.picture.image, Image()));
    latest.annotation.drawn = false;
  }
}

void PictureRun::record(Picture& picture, Annotation& annotation) {
  ++frame_id_;
  JournalEntry entry = {State::done, picture.path, picture.image.width, picture.image.height};
  if (checkpoint_) entry.detections = picture.detections;
  track(picture, annotation);
  if (options_.track) encode(picture, annotation);
  callbacks_.detected(picture);
  if (results_) {
    results_->add({frame_id_, picture.path, entry.width, entry.height}, picture.detections, annotation.track_ids);
  }
  any_read_ = true;
  if (!save_files(picture, annotation, files_.assign(picture.path))) entry.state = State::incomplete;
  if (checkpoint_) checkpoint_->add(entry);  // Last, so that all that a killed run left undone is done again.
}

// Keeps the boxes to report, and adds their ids and the counts.
void PictureRun::track(Picture& picture, Annotation& annotation) {
  if (!options_.track) return;
  Tracks tracks = tracker_.update(picture.detections, frame_id_ - std::exchange(tracked_frame_id_, frame_id_));
  counter_.update(tracks, {picture.path, frame_id_});
  annotation.counts = counter_.tallies();
  trails_.follow(tracks.detections, tracks.ids, options_.style);
  annotation.trails = trails_;
  annotation.candidates = std::exchange(picture.detections, std::move(tracks.detections));
  annotation.track_ids = std::move(tracks.ids);
}

ImageView PictureRun::draw(Picture& picture, Annotation& annotation) const {
  Image& image = picture.image;
  if (std::exchange(annotation.drawn, true)) return image.view();
  if (image.format != PixelFormat::rgb) image = to_rgb(image.view());
  draw_scene(canvas_of(image),
             {picture.detections, info_.names, annotation.track_ids, annotation.counts, annotation.trails,
              &annotation.candidates},
             options_.style);
  return image.view();
}

void PictureRun::encode(Picture& picture, Annotation& annotation) const {
  EncodedFiles& encoded = annotation.encoded;
  try {
    if (options_.save_crops) encoded.crops = cut_crops(picture.image.view(), picture.detections, info_.names);
    if (export_) encoded.copy = portable_copy(picture);
    if (options_.draws_each()) encoded.drawing = encode_jpeg(draw(picture, annotation));
  } catch (const Error& error) {
    encoded.failure = Error({picture.path}, error.what(), "");
  }
}

bool PictureRun::save_files(const Picture& picture, const Annotation& annotation, const PictureFiles::Names& names) {
  const bool labels = !options_.save_labels || attempt([&] {
    files_.save_labels(picture.path, names,
                       label_lines(picture.detections, info_.keypoint_scores, options_.clip_labels));
  });
  const bool pictures = attempt([&] {
    files_.save_pictures(names, annotation.encoded);
    if (export_) export_->add(names.stem, picture, annotation.encoded.copy);
  });
  return labels && pictures;
}

void PictureRun::save_last_drawing() {
  const std::string& path = options_.last_drawing;
  if (!latest_ || std::exchange(latest_->saved, true) || path.empty() || !options_.out_dir.empty()) return;
  if (guard_.is_input(path)) {
    return warn(callbacks_.log, {path}, "this is an input, so it is left as it is", "use -out_dir for pictures");
  }
  attempt([&, &latest = *latest_] {
    Picture& picture = latest.picture;
    if (picture.image.pixels.empty()) load_image_into(picture.path, info_.input.c, picture.image);
    std::string jpeg;
    try {
      jpeg = encode_jpeg(draw(picture, latest.annotation));
    } catch (const Error& error) {
      throw Error({path}, error.what(), "");
    }
    files_.save_last_drawing(jpeg);
  });
}

bool PictureRun::attempt(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    fail(error);
    return false;
  }
}

void PictureRun::fail(const Error& error) {
  failed_ = true;
  callbacks_.failed(Error(without_password(error.what()), ""));  // A list may hold a camera's URL.
}

}  // namespace detector::io
