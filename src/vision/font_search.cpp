#include "vision/font_search.h"

#include <memory>
#include <new>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace detector {
namespace {

// From fontconfig.h, so that building needs no header.
constexpr int kMatchPattern = 0;
constexpr int kResultMatch = 0;
struct FontSet {
  int count;
  int capacity;
  void** fonts;
};

struct Fontconfig {
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(library.symbol(name));
  }
  template <class Value>
  using Getter = int(const void*, const char*, int, Value*);

  SharedLibrary library{{"libfontconfig.so.1"}, "install libfontconfig1, or give the path of a font file"};
  void* (*new_pattern)() = find<void*()>("FcPatternCreate");
  void (*free_pattern)(void*) = find<void(void*)>("FcPatternDestroy");
  int (*add_text)(void*, const char*, const char*) = find<int(void*, const char*, const char*)>("FcPatternAddString");
  int (*apply_rules)(void*, void*, int) = find<int(void*, void*, int)>("FcConfigSubstitute");
  void (*apply_defaults)(void*) = find<void(void*)>("FcDefaultSubstitute");
  FontSet* (*sort)(void*, void*, int, void**, int*) = find<FontSet*(void*, void*, int, void**, int*)>("FcFontSort");
  void (*free_set)(FontSet*) = find<void(FontSet*)>("FcFontSetDestroy");
  Getter<const char*>* get_text = find<Getter<const char*>>("FcPatternGetString");
  Getter<int>* get_integer = find<Getter<int>>("FcPatternGetInteger");
  Getter<int>* get_bool = find<Getter<int>>("FcPatternGetBool");
  Getter<void*>* get_charset = find<Getter<void*>>("FcPatternGetCharSet");
  int (*has_char)(const void*, char32_t) = find<int(const void*, char32_t)>("FcCharSetHasChar");
  // Our own copy of the system's configuration. The library's default one is shared with the host and never freed.
  std::unique_ptr<void, void (*)(void*)> config{find<void*()>("FcInitLoadConfigAndFonts")(),
                                                find<void(void*)>("FcConfigDestroy")};
};

const Fontconfig& fontconfig() {
  static const Fontconfig api;
  return api;
}

// The outline fonts that `wanted` accepts, the nearest to the family first.
template <class Filter>
std::vector<FontPlace> sorted_fonts(const std::string& family, const Filter& wanted) {
  const Fontconfig& fc = fontconfig();
  const std::unique_ptr<void, void (*)(void*)> pattern(fc.new_pattern(), fc.free_pattern);
  if (!pattern) throw std::bad_alloc();
  fc.add_text(pattern.get(), "family", family.empty() ? "sans-serif" : family.c_str());
  fc.apply_rules(fc.config.get(), pattern.get(), kMatchPattern);
  fc.apply_defaults(pattern.get());
  int result = 0;
  const std::unique_ptr<FontSet, void (*)(FontSet*)> set(fc.sort(fc.config.get(), pattern.get(), 0, nullptr, &result),
                                                         fc.free_set);
  std::vector<FontPlace> places;
  for (int i = 0; set && i < set->count; ++i) {
    const void* font = set->fonts[i];
    const char* path = nullptr;
    int outline = 0;
    int coloured = 0;
    int index = 0;
    fc.get_bool(font, "outline", 0, &outline);
    fc.get_bool(font, "color", 0, &coloured);
    fc.get_integer(font, "index", 0, &index);
    if (outline == 0 || coloured != 0 || fc.get_text(font, "file", 0, &path) != kResultMatch || !wanted(font)) continue;
    places.push_back({path, index & 0xFFFF});  // The upper half names an instance of a variable font.
  }
  return places;
}

}  // namespace

std::vector<FontPlace> fonts_with(char32_t code, const std::string& family) {
  const Fontconfig& fc = fontconfig();
  return sorted_fonts(family, [&](const void* font) {
    void* characters = nullptr;
    return fc.get_charset(font, "charset", 0, &characters) == kResultMatch && fc.has_char(characters, code) != 0;
  });
}

FontPlace font_of_family(const std::string& family) {
  const std::string wanted = lower_case(family);
  const bool generic = wanted == "sans-serif" || wanted == "serif" || wanted == "monospace";
  // Fontconfig offers a substitute for any name, which would hide a typing error.
  const std::vector<FontPlace> places = sorted_fonts(family, [&](const void* font) {
    const char* name = nullptr;
    for (int i = 0; fontconfig().get_text(font, "family", i, &name) == kResultMatch; ++i) {
      if (lower_case(name) == wanted) return true;
    }
    return generic;
  });
  if (places.empty()) {
    throw Error({family}, "there is no such font file or installed font family",
                "give the path of a .ttf, .otf or .ttc file, or a name that `fc-list : family` prints");
  }
  return places.front();
}

}  // namespace detector
