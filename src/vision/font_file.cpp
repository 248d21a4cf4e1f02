// stb_truetype trusts every offset in a font. So the tables that it reads must lie inside the file and match their
// checksums, which stops a cut or corrupted file. A font that was crafted to do harm still passes.
#include "vision/font_file.h"

#include <string>

#include "base/error.h"
#include "base/files.h"
#include "build_config.h"
#include "vision/font_check.h"

#if DETECTOR_STB
#define STB_TRUETYPE_IMPLEMENTATION
#define STBTT_STATIC
#define STBTT_assert(condition) static_cast<void>(sizeof(condition))  // The library never ends its host.
#include <stb_truetype.h>

namespace detector {
namespace {

constexpr std::size_t kLargestFont = std::size_t{256} << 20;

}  // namespace

struct FontFile::State {
  std::string bytes;
  stbtt_fontinfo font{};
  float capital = 0;  // In the font's units.
};

FontFile::FontFile(const FontPlace& place) : state_(std::make_unique<State>()) {
  state_->bytes = read_file(place.path, kLargestFont);
  const auto start = static_cast<int>(check_font(state_->bytes, place));
  stbtt_fontinfo* font = &state_->font;
  if (stbtt_InitFont(font, reinterpret_cast<const unsigned char*>(state_->bytes.data()), start) == 0) {
    throw Error({place.path}, "the font has no TrueType or CFF outlines for Unicode", "give another font");
  }
  int top = 0;
  if (has('H')) stbtt_GetCodepointBox(font, 'H', nullptr, nullptr, nullptr, &top);
  const float em = 1 / stbtt_ScaleForMappingEmToPixels(font, 1);
  state_->capital = static_cast<float>(top) > em / 2 ? static_cast<float>(top) : kCapitalsInAnEm * em;
}

bool FontFile::has(char32_t code) const { return stbtt_FindGlyphIndex(&state_->font, static_cast<int>(code)) != 0; }

GlyphImage FontFile::render(char32_t code, int size, float shift) const {
  const stbtt_fontinfo* font = &state_->font;
  const int index = stbtt_FindGlyphIndex(font, static_cast<int>(code));
  const float scale = static_cast<float>(size) / state_->capital;
  GlyphImage image;
  int advance = 0;
  int right = 0;
  int bottom = 0;
  stbtt_GetGlyphHMetrics(font, index, &advance, nullptr);
  stbtt_GetGlyphBitmapBoxSubpixel(font, index, scale, scale, shift, 0, &image.left, &image.top, &right, &bottom);
  image.advance = scale * static_cast<float>(advance);
  if (right <= image.left || bottom <= image.top) return image;
  image.width = right - image.left;
  image.height = bottom - image.top;
  image.coverage.resize(static_cast<std::size_t>(image.width) * image.height);
  stbtt_MakeGlyphBitmapSubpixel(font, image.coverage.data(), image.width, image.height, image.width, scale, scale,
                                shift, 0, index);
  return image;
}

#else

namespace detector {

struct FontFile::State {};

FontFile::FontFile(const FontPlace& place) {
  throw Error({place.path}, "this build reads no fonts", "install libstb-dev, and build again");
}

bool FontFile::has(char32_t /*code*/) const { return false; }
GlyphImage FontFile::render(char32_t /*code*/, int /*size*/, float /*shift*/) const { return {}; }

#endif

FontFile::~FontFile() = default;

}  // namespace detector
