// Who follows a run from outside the program.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "video/playback.h"

namespace detector::video {

/// It is called on the thread that plays, so no method may wait for a client. Sources count from 1, and the `leading`
/// one is for those who ask for none in particular.
class Audience {
 public:
  virtual ~Audience() = default;

  virtual bool wants_json() const = 0;
  /// One frame of Darknet's JSON.
  virtual void send_json(std::string frame) = 0;

  virtual bool wants_picture(std::size_t source, bool leading) const = 0;
  virtual void send_picture(std::size_t source, bool leading, const ImageView& picture) = 0;

  /// Several times a second, also while no frame comes.
  virtual void show_figures(const std::map<std::size_t, Playback>& playbacks) = 0;
};

}  // namespace detector::video
