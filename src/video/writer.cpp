#include "video/writer.h"

#include <strings.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "video/container.h"

namespace detector::video {
namespace {

namespace fs = std::filesystem;

/// MPEG-4 part 2, as in Darknet: every OpenCV has it, and it is cheap to encode. Null for an unknown container.
const char* fourcc_for(const std::string& extension) {
  for (const char* known : {".mp4", ".m4v", ".mov", ".mkv"})
    if (strcasecmp(extension.c_str(), known) == 0) return "mp4v";
  return strcasecmp(extension.c_str(), ".avi") == 0 ? "DIVX" : nullptr;
}

/// OpenCV writes the rate as a decimal fraction, and MPEG-4 has 16 bits for its numerator.
double storable_rate(double fps) {
  if (fps <= 0) return 25;
  double scale = 1000;
  while (fps * scale > 65535) scale /= 10;
  return std::round(fps * scale) / scale;
}

}  // namespace

Writer::Draft::~Draft() {
  if (!path.empty()) unlink(path.c_str());
}

Writer::Writer(std::string path, double fps, int width, int height)
    : path_(std::move(path)), module_(opencv_module(path_, "writing video")), writer_(nullptr, module_.close_writer) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) fail("this is not a regular file", "name a file on a disk");
  { const OutputFile rehearsal(path_); }  // It says why a place cannot be written, which OpenCV does not.

  target_ = fs::weakly_canonical(fs::absolute(path_), ignored);
  const std::string extension = fs::path(path_).extension();
  const char* fourcc = fourcc_for(extension);
  if (fourcc == nullptr) fail("its extension names no known container", "end the name in .mp4, .avi, .mkv or .mov");
  draft_.path = fs::path(target_).replace_filename(concat(".detector-", std::random_device()(), ".part", extension));
  writer_.reset(module_.open_writer(draft_.path.c_str(), fourcc, storable_rate(fps), width, height));
  const std::string complaint = module_.take_complaint();
  if (!writer_)
    fail(concat("OpenCV cannot start MPEG-4 at ", width, "x", height, complaint.empty() ? "" : ": ", complaint),
         "check the free space, or write pictures instead");
  if (fs::exists(status)) fs::permissions(draft_.path, status.permissions(), ignored);
}

void Writer::write(const Image& frame) {
  if (!module_.write(writer_.get(), frame.pixels.data(), frame.width, frame.height))
    fail(module_.take_complaint(), "free some memory");
  ++frames_;
}

void Writer::finish() {
  writer_.reset();
  // OpenCV ignores failed writes, so the file is read back.
  const std::int64_t stored = module_.count_frames(draft_.path.c_str());
  module_.take_complaint();
  const MappedFile file(draft_.path);
  if (stored != frames_ || inspect_container(file.bytes()).declared_bytes > file.bytes().size())
    fail(concat("its ", frames_, " frames did not all reach the disk"), "free some space or write elsewhere");
  if (std::rename(draft_.path.c_str(), target_.c_str()) != 0)
    fail(describe_errno(errno), "choose a file and folder that you may write to");
  draft_.path.clear();
}

void Writer::fail(const std::string& cause, const std::string& remedy) const {
  throw Error({path_}, "cannot write the video: " + cause, remedy);
}

}  // namespace detector::video
