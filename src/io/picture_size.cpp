#include "io/picture_size.h"

#include <cstddef>
#include <string>
#include <utility>

#include "base/files.h"
#include "vision/image_header.h"

namespace detector::io {
namespace {

constexpr std::size_t kMostPictures = 1000;  // On a cold disk, each header delays the first result by a seek.

std::optional<PictureSize> upright_size(const std::string& path) {
  constexpr int kFirstSideways = 5;
  try {
    const ImageHeader header = peek_image_header(RandomAccessFile(path));
    PictureSize size = {static_cast<int>(header.width), static_cast<int>(header.height)};
    if (header.orientation >= kFirstSideways) std::swap(size.width, size.height);
    return size;
  } catch (const Error&) {  // The run will report it.
    return std::nullopt;
  }
}

}  // namespace

std::optional<PictureSize> common_picture_size(const PathList& paths) {
  if (paths.size() > kMostPictures) return std::nullopt;
  std::optional<PictureSize> common;
  PathList::Reader reader(paths);
  for (std::string path; reader.next(path);) {
    if (is_stream(path)) return std::nullopt;
    const std::optional<PictureSize> size = upright_size(path);
    if (size && common && *size != *common) return std::nullopt;
    if (size) common = size;
  }
  return common;
}

}  // namespace detector::io
