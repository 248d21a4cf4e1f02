// The worst pictures as JSON for the page, within a fixed number of bytes and boxes.
#pragma once

#include "base/files.h"
#include "io/callbacks.h"
#include "io/report/worst_pictures.h"

namespace detector::io {

/// A quoted JSON string that cannot end the script element in which it stands.
std::string page_string(std::string_view text);

/// Writes an array, and reads each picture again for its thumbnail. Throws Error.
void write_gallery(const WorstPictures& worst, OutputFile& page, const Callbacks& callbacks);

}  // namespace detector::io
