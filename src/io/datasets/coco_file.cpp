#include "io/datasets/coco_file.h"

#include "base/error.h"
#include "build_config.h"

#if DETECTOR_JSON
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <istream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/memory.h"
#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"
#include "io/escape.h"
#endif

namespace detector::io {

#if DETECTOR_JSON
namespace {

constexpr double kMostPixels = 1e9;
constexpr const char* kBoxRemedy = "give it as [left, top, width, height], in pixels";

/// Text that knows how far it has been read, which the parser tells only of its own errors.
class Cursor : public std::streambuf {
 public:
  explicit Cursor(std::string& text) { setg(text.data(), text.data(), text.data() + text.size()); }
  std::size_t offset() const { return gptr() - eback(); }
  int line_at(std::size_t place) const { return 1 + static_cast<int>(std::count(eback(), eback() + place, '\n')); }
};

struct Value {
  enum Kind { absent, number, text, other } kind = absent;
  double real = 0;
  std::string digits_or_text;  // Of a text, or of a whole number, which may be too long for a double.

  // Converters from CSV or XML leave numbers in quotes.
  std::optional<double> as_number() const {
    if (kind == number) return real;
    const darknet::Number read = darknet::leading_real(digits_or_text);
    if (kind == text && read.length > 0 && read.length == digits_or_text.size()) return read.value;
    return std::nullopt;
  }
};

enum Field {
  kId,
  kFileName,
  kWidth,
  kHeight,
  kName,
  kSupercategory,
  kImageId,
  kCategoryId,
  kArea,
  kCrowd,
  kBbox,
  kRest
};
constexpr std::string_view kFieldNames[] = {"id",       "file_name",   "width", "height",  "name", "supercategory",
                                            "image_id", "category_id", "area",  "iscrowd", "bbox"};

enum List { kImages, kCategories, kAnnotations, kNoList };
constexpr std::string_view kListNames[] = {"images", "categories", "annotations"};

template <std::size_t N>
std::size_t place_among(const std::string_view (&names)[N], const std::string& key) {
  return std::find(names, names + N, lower_case(key)) - names;
}

/// Where an entry stands in the file.
struct Place {
  List list = kNoList;
  std::size_t index = 0;
  std::size_t offset = 0;
};

/// Annotations may come before what they refer to, so an id gets a slot when it is first seen.
struct Ids {
  struct Slot {
    std::optional<std::size_t> entry;
    Place first_seen;
  };
  std::unordered_map<std::string, std::size_t> by_text;
  std::vector<Slot> slots;

  std::size_t slot_of(const std::string& id, const Place& place) {
    const auto [found, added] = by_text.try_emplace(id, slots.size());
    if (added) slots.push_back({std::nullopt, place});
    return found->second;
  }
};

/// A handler for nlohmann's event interface: a tree of the whole file would take ten times its size.
class Reader {
 public:
  Reader(const std::string& path, const Cursor& cursor) : path_(path), cursor_(cursor) {}

  bool null() { return take({}); }
  bool boolean(bool value) { return take({field_ == kCrowd ? Value::number : Value::other, value ? 1.0 : 0.0, ""}); }
  bool number_integer(std::int64_t value) { return take_whole(value); }
  bool number_unsigned(std::uint64_t value) { return take_whole(value); }
  bool number_float(double value, const std::string& /*text*/) {
    const bool whole = value == std::floor(value) && std::fabs(value) < 1e15;
    return whole ? take_whole(static_cast<std::int64_t>(value)) : take({Value::number, value, ""});
  }
  bool string(std::string& text) { return take({Value::text, 0, std::move(text)}); }
  template <class Bytes>
  bool binary(Bytes& /*bytes*/) {
    return true;
  }

  bool key(std::string& name) {
    if (depth_ == kInEntry) field_ = static_cast<Field>(place_among(kFieldNames, name));
    if (depth_ != kInFile) return true;
    place_ = {static_cast<List>(place_among(kListNames, name)), 0, cursor_.offset()};
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    if (depth_ == kInList) {
      place_.offset = cursor_.offset();
      std::fill(std::begin(fields_), std::end(fields_), Value());
      bbox_.clear();
    } else if (depth_ > 0) {
      take({Value::other, 0, ""});
    }
    ++depth_;
    return true;
  }

  bool end_object() {
    if (--depth_ != kInList) return true;
    if (place_.list == kImages) add_image();
    if (place_.list == kCategories) add_category();
    if (place_.list == kAnnotations) add_annotation();
    ++place_.index;
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    if (depth_ != kInFile && (depth_ != kInEntry || field_ != kBbox)) take({Value::other, 0, ""});
    ++depth_;
    return true;
  }

  bool end_array() {
    --depth_;
    return true;
  }

  template <class Exception>
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Exception& error) {
    // The library's words come after its own account of the place, and before a token of any length.
    std::string_view words = error.what();
    words = words.substr(0, std::min(words.find("; last read"), words.find(" parsing '")));
    const std::size_t start =
        words.find(" - ") != std::string_view::npos ? words.find(" - ") + 3 : words.find("] ") + 2;
    throw Error({path_, cursor_.line_at(cursor_.offset())}, concat("this is not valid JSON: ", words.substr(start)),
                "check that the file is whole and in UTF-8, and holds no NaN, comment or closing comma");
  }

  CocoFile finish() {
    if (file_.images.empty()) throw Error({path_}, "there is no list of `images`, or it is empty", kFileRemedy);
    if (file_.categories.empty()) throw Error({path_}, "there is no list of `categories`, or it is empty", kFileRemedy);
    const std::vector<std::size_t> images = entries_of(image_ids_, "image_id", "images");
    std::vector<std::size_t> categories = entries_of(category_ids_, "category_id", "categories");
    const std::vector<std::size_t> ranks = sort_categories();
    for (CocoAnnotation& annotation : file_.annotations) {
      annotation.image = images[annotation.image];
      annotation.category = ranks[categories[annotation.category]];
    }
    return std::move(file_);
  }

 private:
  enum Depth : std::size_t { kInFile = 1, kInList, kInEntry, kInField };
  static constexpr const char* kFileRemedy = "give a file in COCO's format, with images, annotations and categories";

  [[noreturn]] void fail(const Place& at, const std::string& cause, const std::string& remedy) const {
    throw Error({path_, cursor_.line_at(at.offset)}, concat(kListNames[at.list], "[", at.index, "] ", cause), remedy);
  }

  template <class Integer>
  bool take_whole(Integer value) {
    return take({Value::number, static_cast<double>(value), depth_ == kInEntry ? std::to_string(value) : ""});
  }

  bool take(Value&& value) {
    if (depth_ == 0) {
      throw Error({path_}, "this is not one JSON object, so it may hold results or tasks rather than a data set",
                  kFileRemedy);
    }
    if (place_.list == kNoList) return true;
    if (depth_ == kInFile && value.kind != Value::absent) {
      throw Error({path_, cursor_.line_at(place_.offset)}, concat("`", kListNames[place_.list], "` is not a list"),
                  kFileRemedy);
    }
    if (depth_ == kInList) fail({place_.list, place_.index, cursor_.offset()}, "is not an object", kFileRemedy);
    constexpr std::size_t kTooMany = 5;
    if (depth_ == kInField && field_ == kBbox && bbox_.size() < kTooMany) bbox_.push_back(value.as_number());
    if (depth_ == kInEntry) fields_[field_] = std::move(value);
    return true;
  }

  // An id in quotes is taken for the same one without them.
  const std::string& id(Field field) const {
    const std::string& text = fields_[field].digits_or_text;
    if (text.empty()) fail(place_, concat("has no ", kFieldNames[field]), "give it one, as a whole number or text");
    return text;
  }

  std::string define(Ids& ids, std::size_t entry) const {
    std::optional<std::size_t>& known = ids.slots[ids.slot_of(id(kId), place_)].entry;
    if (known) {
      fail(place_,
           concat("has the id ", darknet::quote(id(kId)), ", as ", kListNames[place_.list], "[", *known, "] has"),
           "give each its own id");
    }
    known = entry;
    return fields_[kId].kind == Value::text ? json_string(id(kId)) : id(kId);
  }

  std::optional<double> amount(Field field, double most) const {
    if (fields_[field].kind == Value::absent) return std::nullopt;
    const std::optional<double> value = fields_[field].as_number();
    if (value && *value >= 0 && *value <= most) return value;
    fail(place_, concat("has an impossible ", kFieldNames[field]), concat("give a number from 0 to ", fixed(most, 0)));
  }

  void add_image() {
    CocoImage image = {define(image_ids_, file_.images.size()), fields_[kFileName].digits_or_text,
                       static_cast<int>(amount(kWidth, kMostPixels).value_or(0)),
                       static_cast<int>(amount(kHeight, kMostPixels).value_or(0))};
    if (image.file_name.empty() || image.file_name.find('\0') != std::string::npos) {
      fail(place_, "has no file_name", "give it the name of its picture");
    }
    file_.images.push_back(std::move(image));
  }

  void add_category() {
    if (fields_[kName].digits_or_text.empty()) fail(place_, "has no name", "give it one");
    file_.categories.push_back({define(category_ids_, file_.categories.size()), fields_[kName].digits_or_text,
                                fields_[kSupercategory].digits_or_text});
  }

  void add_annotation() {
    CocoAnnotation annotation;
    annotation.image = image_ids_.slot_of(id(kImageId), place_);
    if (bbox_.empty())
      fail(place_, "has no bbox", concat(kBoxRemedy, "; files of captions or of panoptic masks have none"));
    annotation.category = category_ids_.slot_of(id(kCategoryId), place_);
    const auto is_sane = [](std::optional<double> value) { return value && std::fabs(*value) <= kMostPixels; };
    if (fields_[kBbox].kind != Value::absent || bbox_.size() != 4 ||
        !std::all_of(bbox_.begin(), bbox_.end(), is_sane)) {
      fail(place_, "has a bbox that is not four numbers", kBoxRemedy);
    }
    std::transform(bbox_.begin(), bbox_.end(), annotation.bbox, [](auto value) { return static_cast<float>(*value); });
    if (std::min(annotation.bbox[2], annotation.bbox[3]) < 0) fail(place_, "has a bbox of negative size", kBoxRemedy);
    annotation.area = static_cast<float>(amount(kArea, kMostPixels * kMostPixels).value_or(-1));
    annotation.crowd = amount(kCrowd, 1).value_or(0) != 0;
    file_.annotations.push_back(annotation);
  }

  std::vector<std::size_t> entries_of(const Ids& ids, const char* field, const char* list) const {
    std::vector<std::size_t> entries;
    for (const Ids::Slot& slot : ids.slots) {
      if (slot.entry) {
        entries.push_back(*slot.entry);
        continue;
      }
      const auto is_this = [&](const auto& known) { return known.second == entries.size(); };
      const std::string& id = std::find_if(ids.by_text.begin(), ids.by_text.end(), is_this)->first;
      fail(slot.first_seen, concat("has the ", field, " ", darknet::quote(id), ", which none of the ", list, " has"),
           "correct it, or remove the annotation");
    }
    return entries;
  }

  // Returns each category's new place. An id in quotes has the value 0, and so those keep their order.
  std::vector<std::size_t> sort_categories() {
    const std::vector<CocoCategory> given = file_.categories;
    std::vector<std::size_t> order(given.size());
    std::iota(order.begin(), order.end(), 0);
    const auto value = [&](std::size_t at) { return darknet::leading_integer(given[at].id).value; };
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return value(a) < value(b); });
    std::vector<std::size_t> ranks(given.size());
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
      file_.categories[rank] = given[order[rank]];
      ranks[order[rank]] = rank;
    }
    return ranks;
  }

  const std::string& path_;
  const Cursor& cursor_;
  CocoFile file_;
  Ids image_ids_;
  Ids category_ids_;
  std::size_t depth_ = 0;
  Place place_;
  Field field_ = kRest;
  Value fields_[kRest + 1];
  std::vector<std::optional<double>> bbox_;
};

}  // namespace

CocoFile read_coco_file(const std::string& path) {
  // The bytes and the text are held at once.
  std::string text = darknet::read_text(path, available_memory() / 3);
  Cursor cursor(text);
  std::istream stream(&cursor);
  Reader reader(path, cursor);
  nlohmann::json::sax_parse(stream, &reader);
  return reader.finish();
}
#else
CocoFile read_coco_file(const std::string& path) {
  throw Error({path}, "reading JSON needs nlohmann-json, and this build has JSON=0",
              "install nlohmann-json3-dev and build again");
}
#endif

}  // namespace detector::io
