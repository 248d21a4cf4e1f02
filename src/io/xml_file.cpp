#include "io/xml_file.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "build_config.h"
#include "darknet/text_file.h"

#if DETECTOR_XML
#include <expat.h>
#endif

namespace detector::io {

const XmlNode* XmlNode::child(std::string_view wanted) const {
  const auto found = std::find_if(children.begin(), children.end(), [&](const XmlNode& c) { return c.name == wanted; });
  return found == children.end() ? nullptr : &*found;
}

#if DETECTOR_XML
namespace {

constexpr std::size_t kMostLevels = 32;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument names a member.
#define EXPAT_FUNCTION(name) decltype(&XML_##name) name = reinterpret_cast<decltype(name)>(library.symbol("XML_" #name))

struct Expat {
  SharedLibrary library{{"libexpat.so.1"}, "install the package libexpat1"};
  EXPAT_FUNCTION(ParserCreate);
  EXPAT_FUNCTION(ParserFree);
  EXPAT_FUNCTION(SetUserData);
  EXPAT_FUNCTION(SetElementHandler);
  EXPAT_FUNCTION(SetCharacterDataHandler);
  EXPAT_FUNCTION(SetEntityDeclHandler);
  EXPAT_FUNCTION(Parse);
  EXPAT_FUNCTION(StopParser);
  EXPAT_FUNCTION(GetCurrentLineNumber);
  EXPAT_FUNCTION(GetErrorCode);
  EXPAT_FUNCTION(ErrorString);
};

const Expat& expat() {
  static const Expat loaded;
  return loaded;
}

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {
    if (!parser_) throw std::bad_alloc();
    xml_.SetUserData(parser_.get(), this);
    xml_.SetElementHandler(
        parser_.get(), [](void* self, const char* name, const char**) { of(self).open(name); },
        [](void* self, const char*) { of(self).close(); });
    xml_.SetCharacterDataHandler(
        parser_.get(), [](void* self, const char* text, int size) { of(self).open_.back().text.append(text, size); });
    // Entities of entities multiply, and only recent releases of Expat bound that.
    xml_.SetEntityDeclHandler(parser_.get(), [](void* self, auto...) {
      of(self).stop("the file declares an entity", "remove its DOCTYPE, and write the text out");
    });
  }

  XmlNode root() {
    const std::string bytes = read_file(path_, kMaxTextFileBytes);
    // Expat allows nothing before the declaration, but templates leave blank lines there.
    const std::string_view text = std::string_view(bytes).substr(bytes.rfind("\xEF\xBB\xBF", 0) == 0 ? 3 : 0);
    const std::string_view blanks = text.substr(0, text.find_first_not_of(" \t\r\n"));
    skipped_lines_ = static_cast<int>(std::count(blanks.begin(), blanks.end(), '\n'));
    const auto size = static_cast<int>(text.size() - blanks.size());
    if (xml_.Parse(parser_.get(), text.data() + blanks.size(), size, 1) == XML_STATUS_OK) {
      return std::move(open_.front().children.front());
    }
    if (failure_) throw Error(*failure_);
    throw Error({path_, line()}, concat("this is not valid XML: ", xml_.ErrorString(xml_.GetErrorCode(parser_.get()))),
                "check that the file is whole and in UTF-8, and write & as &amp; and < as &lt;");
  }

 private:
  static Reader& of(void* self) { return *static_cast<Reader*>(self); }

  int line() const { return skipped_lines_ + static_cast<int>(xml_.GetCurrentLineNumber(parser_.get())); }

  // No exception may pass through Expat's C.
  void stop(const std::string& cause, const std::string& remedy) {
    if (!failure_) failure_.emplace(Location{path_, line()}, cause, remedy);
    xml_.StopParser(parser_.get(), XML_FALSE);
  }

  void open(const char* name) {
    if (open_.size() > kMostLevels) stop(concat("the nesting is deeper than the limit of ", kMostLevels), "flatten it");
    open_.push_back({lower_case(name), "", line(), {}});
  }

  void close() {
    XmlNode node = std::move(open_.back());
    open_.pop_back();
    node.text = std::string(darknet::trim(node.text));
    open_.back().children.push_back(std::move(node));
  }

  const Expat& xml_ = expat();
  const std::string& path_;
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{xml_.ParserCreate(nullptr), xml_.ParserFree};
  std::vector<XmlNode> open_ = std::vector<XmlNode>(1);  // The first holds the root.
  std::optional<Error> failure_;
  int skipped_lines_ = 0;
};

}  // namespace

XmlNode read_xml(const std::string& path) { return Reader(path).root(); }
#else
XmlNode read_xml(const std::string& path) {
  throw Error({path}, "reading XML needs Expat, and this build has XML=0", "install libexpat1-dev and build again");
}
#endif

}  // namespace detector::io
