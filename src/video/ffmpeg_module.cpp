#include "video/ffmpeg_module.h"

#include "base/module.h"
#include "build_config.h"

namespace detector::video {

const FfmpegModule* ffmpeg_module() {
  if (DETECTOR_FFMPEG == 0) return nullptr;
  static const auto* module = static_cast<const FfmpegModule*>(load_module("FFmpeg", "ffmpeg", kFfmpegModuleVersion));
  return module;
}

}  // namespace detector::video
