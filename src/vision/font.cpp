#include "vision/font.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "vision/font_file.h"
#include "vision/glyphs.h"

namespace detector {
namespace {

// Characters start at thirds of a pixel. At whole pixels, small text would be spaced unevenly.
constexpr int kPhases = 3;

// Guards the fonts, their caches and fontconfig.
std::mutex& font_mutex() {
  static std::mutex mutex;
  return mutex;
}

// They shape or join their neighbours, so a name is complete without them.
bool is_modifier(char32_t code) {
  return (code >= 0x300 && code <= 0x36F) || (code >= 0x200B && code <= 0x200F) || (code >= 0xFE00 && code <= 0xFE0F) ||
         code == 0xFEFF;
}

void drop_last_character(std::string& text) {
  while (text.size() > 1 && (text.back() & 0xC0) == 0x80) text.pop_back();
  text.pop_back();
}

}  // namespace

// The caller holds font_mutex().
class Font::Glyphs {
 public:
  explicit Glyphs(const std::string& name) : searches_(lower_case(name) != "builtin") {
    if (name.empty() || !searches_) return;
    const bool is_file = name.find('/') != std::string::npos || access(name.c_str(), F_OK) == 0;
    if (!is_file) family_ = name;
    first_ = std::make_unique<FontFile>(is_file ? FontPlace{name} : font_of_family(name));
  }

  // Null if no font has it.
  const FontFile* file_for(char32_t code) {
    const auto [entry, is_new] = sources_.try_emplace(code);
    if (is_new) entry->second = first_ && first_->has(code) ? first_.get() : search(code);
    return entry->second;
  }

  const GlyphImage& image(char32_t code, int size, int phase) {
    constexpr std::size_t kMostCachedBytes = 16 << 20;
    if (const auto found = images_.find({code, size, phase}); found != images_.end()) return found->second;
    if (cached_bytes_ > kMostCachedBytes) {
      images_.clear();
      cached_bytes_ = 0;
    }
    const FontFile* file = file_for(code);
    GlyphImage made =
        file != nullptr ? file->render(code, size, static_cast<float>(phase) / kPhases) : render_builtin(code, size);
    cached_bytes_ += sizeof made + made.coverage.size();
    return images_[{code, size, phase}] = std::move(made);
  }

 private:
  const FontFile* search(char32_t code) {
    // A search takes long where many fonts are installed, so the first font that is found serves all that it can.
    if (main_ != nullptr && main_->has(code)) return main_;
    try {
      for (const FontPlace& place : searches_ ? fonts_with(code, family_) : std::vector<FontPlace>()) {
        const FontFile* file = open(place);
        if (file == nullptr || !file->has(code)) continue;
        if (code == ' ') main_ = file;
        return file;
      }
    } catch (const Error&) {
      searches_ = false;  // There is no fontconfig.
    }
    return nullptr;
  }

  // Null for a font that cannot be used.
  const FontFile* open(const FontPlace& place) {
    const auto [entry, is_new] = files_.try_emplace({place.path, place.index});
    try {
      if (is_new) entry->second = std::make_unique<FontFile>(place);
    } catch (const Error&) {
      return nullptr;
    }
    return entry->second.get();
  }

  bool searches_;
  std::string family_;
  std::unique_ptr<FontFile> first_;  // The one that was named.
  const FontFile* main_ = nullptr;   // The best installed one.
  std::map<std::pair<std::string, int>, std::unique_ptr<FontFile>> files_;
  std::map<char32_t, const FontFile*> sources_;
  std::map<std::tuple<char32_t, int, int>, GlyphImage> images_;
  std::size_t cached_bytes_ = 0;
};

Font::Font(const std::string& name) : glyphs_(std::make_unique<Glyphs>(name)) { glyphs_->file_for(' '); }

Font::~Font() = default;

const Font& Font::named(const std::string& name) {
  // Never destroyed, since a host's threads may still draw while the process ends.
  static auto* const fonts = new std::map<std::string, std::unique_ptr<const Font>>;
  const std::lock_guard lock(font_mutex());
  std::unique_ptr<const Font>& font = (*fonts)[name];
  if (!font) font.reset(new Font(name));
  return *font;
}

std::string Font::drawable(std::string_view name, const std::string& stand_in, std::size_t longest) const {
  const std::lock_guard lock(font_mutex());
  name.remove_prefix(std::min(name.size(), name.find_first_not_of(" \t")));
  name = name.substr(0, name.find_last_not_of(" \t\r") + 1);
  std::string text;
  bool complete = true;
  for (std::size_t count = 0; !name.empty() && count < longest; ++count) {
    const std::string_view before = name;
    const char32_t code = take_code_point(name);
    if (code == '\t') {
      text += ' ';
    } else if (code >= ' ' && code != kReplacementCharacter && glyphs_->file_for(code) != nullptr) {
      text += before.substr(0, before.size() - name.size());
    } else {
      const std::string plain = builtin_spelling(code);
      text += plain;
      complete = complete && (!plain.empty() || is_modifier(code));
    }
  }
  text.erase(text.find_last_not_of(' ') + 1);
  text.erase(0, text.find_first_not_of(' '));
  if (!name.empty() && !text.empty()) text += "...";
  if (complete && !text.empty()) return text;
  return stand_in + (text.empty() ? "" : " " + text);
}

int Font::width(std::string_view text, int size) const {
  const std::lock_guard lock(font_mutex());
  float width = 0;
  while (!text.empty()) width += glyphs_->image(take_code_point(text), size, 0).advance;
  return static_cast<int>(std::ceil(width));
}

std::string Font::shortened(std::string text, int size, int most) const {
  if (width(text, size) <= most) return text;
  while (!text.empty() && (text.back() == ' ' || width(text + "...", size) > most)) drop_last_character(text);
  return text + "...";
}

void Font::draw(const Canvas& canvas, std::string_view text, int x, int y, int size, Colour colour,
                TextDirection direction) const {
  const std::lock_guard lock(font_mutex());
  for (float pen = 0; !text.empty();) {
    const auto start = static_cast<int>(std::lround(pen * kPhases));
    const GlyphImage& image = glyphs_->image(take_code_point(text), size, start % kPhases);
    const std::uint8_t* coverage = image.coverage.data();
    for (int down = image.top; down < image.top + image.height; ++down) {
      for (int column = 0; column < image.width; ++column, ++coverage) {
        if (*coverage == 0) continue;
        // Unhinted strokes are thinner than a pixel in small text, and would be pale at their true coverage.
        const float share = static_cast<float>(*coverage) / 255;
        const float opacity = share * (1.6F - 0.6F * share);
        const int along = start / kPhases + image.left + column;
        if (direction == TextDirection::rightwards) canvas.blend(x + along, y + down, colour, opacity);
        if (direction == TextDirection::upwards) canvas.blend(x + down, y - along - 1, colour, opacity);
      }
    }
    pen += image.advance;
  }
}

}  // namespace detector
