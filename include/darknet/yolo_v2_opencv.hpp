// The helpers for video that Darknet's yolo_v2_class.hpp has with -DOPENCV. That header includes this one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "yolo_v2_class.hpp"

/// Darknet's colour for a class, as BGR.
inline cv::Scalar obj_id_to_color(int obj_id) {
  const unsigned id = static_cast<unsigned>(obj_id) % 300;
  const unsigned hue = id % 6;  // Magenta, red, yellow, green, cyan, blue.
  const double level = 150 + id * 57 % 100;
  return cv::Scalar(hue == 0 || hue >= 4 ? level : 0, hue >= 2 && hue <= 4 ? level : 0, hue <= 2 ? level : 0);
}

/// A row of thumbnails of the tracked objects, along the bottom of a frame. Each stays for 30 frames after its object.
class preview_boxes_t {
 public:
  /// With `one_off_detections` a thumbnail keeps the first view of its object, and needs no tracker.
  preview_boxes_t(size_t size = 100, size_t bottom_offset = 100, bool one_off_detections = false)
      : size_(std::max(static_cast<int>(size), 1)),
        bottom_offset_(static_cast<int>(bottom_offset)),
        one_off_(one_off_detections) {}

  /// Takes the thumbnails from a frame on which nothing has been drawn yet.
  void set(cv::Mat frame, std::vector<bbox_t> boxes) {
    slots_.resize(static_cast<size_t>(frame.cols / size_));
    for (Slot& slot : slots_) slot.age = slot.is_free() ? slot.age : slot.age + 1;
    for (const bbox_t& found : boxes) {
      const cv::Rect area = area_of(found) & cv::Rect(cv::Point(), frame.size());
      if (area.empty() || (!one_off_ && found.track_id == 0)) continue;
      auto slot = std::find_if(slots_.begin(), slots_.end(), [&](const Slot& other) {
        return !other.is_free() && other.box.track_id == found.track_id && other.box.obj_id == found.obj_id;
      });
      if (slot != slots_.end() && one_off_) continue;
      if (slot == slots_.end()) {
        slot = std::find_if(slots_.begin(), slots_.end(), [](const Slot& other) { return other.is_free(); });
      }
      if (slot == slots_.end()) continue;
      slot->box = found;
      slot->age = 0;
      slot->view = frame(area).clone();
    }
  }

  /// `show_small_boxes` also puts each one-off view back where it was taken.
  void draw(cv::Mat frame, bool show_small_boxes = false) {
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = slots_[i];
      if (slot.is_free()) continue;
      const cv::Scalar colour = obj_id_to_color(static_cast<int>(slot.box.obj_id));
      const cv::Rect place(static_cast<int>(i) * size_, frame.rows - bottom_offset_, size_, size_);
      const cv::Rect origin = area_of(slot.box);
      paste(slot.view, place, colour, slot.age == 0 ? 5 : 1, frame);
      if (one_off_ && show_small_boxes) paste(slot.view, cv::Rect(origin.tl(), slot.view.size()), colour, 1, frame);
      if (!one_off_ && slot.age == 0) {
        cv::line(frame, cv::Point(place.br().x, place.y), cv::Point(origin.x, origin.br().y), colour);
      }
      const auto write = [&](const std::string& text, int down) {
        cv::putText(frame, text, place.tl() + cv::Point(4, down), cv::FONT_HERSHEY_COMPLEX_SMALL, 0.8, cv::Scalar());
      };
      if (slot.box.track_id > 0) write(std::to_string(slot.box.track_id), -5);
      write(std::to_string(slot.box.w) + "x" + std::to_string(slot.box.h), 14);
    }
  }

 private:
  struct Slot {
    enum { kLifetime = 30 };
    bbox_t box = bbox_t();
    int age = kLifetime;  ///< In frames since `view` was taken.
    cv::Mat view;

    bool is_free() const { return age == kLifetime; }
  };

  static cv::Rect area_of(const bbox_t& found) {
    const auto pixels = [](unsigned value) { return static_cast<int>(std::min(value, 1U << 29)); };
    return cv::Rect(pixels(found.x), pixels(found.y), pixels(found.w), pixels(found.h));
  }

  static void paste(const cv::Mat& view, const cv::Rect& place, const cv::Scalar& colour, int border, cv::Mat& frame) {
    const cv::Rect visible = place & cv::Rect(cv::Point(), frame.size());
    if (visible.empty()) return;
    cv::Mat scaled;
    cv::resize(view, scaled, place.size());
    scaled(visible - place.tl()).copyTo(frame(visible));
    cv::rectangle(frame, place, colour, border);
  }

  int size_;
  int bottom_offset_;
  bool one_off_;
  std::vector<Slot> slots_;
};

/// Gives boxes ids and smooths them, with a Kalman filter for each object. Each call of `correct` or `predict` is one
/// frame.
///
/// As in Darknet, a track has a credit: 1 at first, at least 10 once it is seen again, and 1 less for each `correct`
/// that misses it. It is reported while that is `min_frames` (10 at most) or more, and ends below 0.
class track_kalman_t {
 public:
  int max_objects;
  int min_frames;
  const float max_dist;  ///< How far, in pixels, a box may be from its track; or the track's longer side, if more.
  cv::Size img_size;     ///< A track ends when it leaves this.

  track_kalman_t(int most_objects = 1000, int least_credit = 3, float most_distance = 40,
                 cv::Size size = cv::Size(10000, 10000))
      : max_objects(most_objects), min_frames(least_credit), max_dist(most_distance), img_size(size) {}

  /// For a frame with these detections.
  std::vector<bbox_t> correct(std::vector<bbox_t> boxes) {
    advance();
    for (Track& track : tracks_) {
      --track.credit;
      track.seen = false;
    }
    for (const bbox_t& found : boxes) {
      if (Track* track = nearest_free_track(found)) {
        track->see(found);
      } else if (static_cast<int>(tracks_.size()) < max_objects) {
        tracks_.push_back(Track(found));
      }
    }
    return report();
  }

  /// For a frame that the network has skipped.
  std::vector<bbox_t> predict() {
    advance();
    return report();
  }

 private:
  /// One coordinate, at a nearly constant speed. Variances are in units of a measurement's.
  struct Filter {
    float value;
    float speed = 0;
    float value_variance = 1;
    float covariance = 0;
    float speed_variance = 100;

    explicit Filter(unsigned start) : value(static_cast<float>(start)) {}

    void predict() {
      const float drift = 0.1F;
      value += speed;
      value_variance += 2 * covariance + speed_variance + drift;
      covariance += speed_variance;
      speed_variance += drift;
    }

    void correct(unsigned measured) {
      const float surprise = static_cast<float>(measured) - value;
      const float total = value_variance + 1;
      value += value_variance / total * surprise;
      speed += covariance / total * surprise;
      speed_variance -= covariance * covariance / total;
      covariance /= total;
      value_variance /= total;
    }

    unsigned pixels() const { return static_cast<unsigned>(std::min(std::max(value + 0.5F, 0.0F), 2e9F)); }
  };

  struct Track {
    bbox_t box;  ///< The latest detection, with the smoothed size.
    Filter x, y;
    unsigned id = 0;
    unsigned frames = 1;
    int credit = 1;
    bool seen = true;

    explicit Track(const bbox_t& first) : box(first), x(first.x), y(first.y) {}

    void see(bbox_t found) {
      x.correct(found.x);
      y.correct(found.y);
      found.w = (found.w + box.w + 1) / 2;
      found.h = (found.h + box.h + 1) / 2;
      box = found;
      ++frames;
      credit = std::min(std::max(credit + 2, 10), 15);  // Darknet ends a lost track after 0.5 s: 15 frames of video.
      seen = true;
    }
  };

  void advance() {
    for (Track& track : tracks_) {
      track.x.predict();
      track.y.predict();
    }
  }

  Track* nearest_free_track(const bbox_t& found) {
    Track* nearest = nullptr;
    float least = INFINITY;
    for (Track& track : tracks_) {
      if (track.seen || track.box.obj_id != found.obj_id) continue;
      const float apart =
          std::hypot(track.x.value - static_cast<float>(found.x), track.y.value - static_cast<float>(found.y));
      if (apart >= least || apart >= std::max(max_dist, static_cast<float>(std::max(track.box.w, track.box.h))))
        continue;
      least = apart;
      nearest = &track;
    }
    return nearest;
  }

  std::vector<bbox_t> report() {
    const auto is_outside = [](const Filter& start, unsigned size, int limit) {
      return start.value > static_cast<float>(limit) || start.value + static_cast<float>(size) < 0;
    };
    const auto is_over = [&](const Track& track) {
      return track.credit < 0 || is_outside(track.x, track.box.w, img_size.width) ||
             is_outside(track.y, track.box.h, img_size.height);
    };
    tracks_.erase(std::remove_if(tracks_.begin(), tracks_.end(), is_over), tracks_.end());
    std::vector<bbox_t> boxes;
    for (Track& track : tracks_) {
      if (track.credit < std::min(min_frames, 10)) continue;
      if (track.id == 0) track.id = ++last_id_;
      boxes.push_back(track.box);
      boxes.back().x = track.x.pixels();
      boxes.back().y = track.y.pixels();
      boxes.back().track_id = track.id;
      boxes.back().frames_counter = track.frames;
    }
    return boxes;
  }

  std::vector<Track> tracks_;
  unsigned last_id_ = 0;
};
