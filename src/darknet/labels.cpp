#include "darknet/labels.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"

namespace detector::darknet {
namespace {

constexpr std::size_t kFields = 5;

struct Field {
  float value = 0;
  int line = 0;
  bool starts_polygon = false;
};

/// The numbers of a file, up to the first line that holds anything else.
struct Fields {
  std::vector<Field> all;
  int bad_line = 0;
  int first_uneven_line = 0;  ///< The first that is not made of whole records.
};

/// Whether the line that starts at `start` is a class and three or more points.
bool is_polygon(const std::vector<Field>& fields, std::size_t start, Task task) {
  const std::size_t numbers = fields.size() - start;
  if (task == Task::pose || numbers <= kFields || numbers % 2 == 0) return false;
  if (task != Task::detect) return true;
  // Darknet takes several records on a line, and a keypoint's 2 for "visible" is no fraction.
  bool records = numbers % kFields == 0;
  for (std::size_t at = start + 1; at < fields.size(); ++at) {
    if (fields[at].value >= 2) return false;
    if ((at - start) % kFields == 0) records = records && fields[at].value == std::floor(fields[at].value);
  }
  return !records;
}

bool is_box_and_more(std::size_t numbers, const LabelForm& form) {
  const auto keypoints = static_cast<std::size_t>(form.keypoints);
  const bool pose =
      form.task == Task::pose && (numbers == kFields + 2 * keypoints || numbers == kFields + 3 * keypoints);
  return pose || numbers == kFields + 1;
}

/// Replaces the points that follow the class at `start` by the centre and size of the box around them.
void enclose_points(std::vector<Field>& fields, std::size_t start) {
  fields[start].starts_polygon = true;
  for (const std::size_t axis : {start + 1, start + 2}) {
    float low = fields[axis].value;
    float high = low;
    for (std::size_t at = axis; at < fields.size(); at += 2) {
      low = std::min(low, fields[at].value);
      high = std::max(high, fields[at].value);
    }
    fields[axis].value = (low + high) / 2;
    fields[axis + 2].value = high - low;
  }
}

std::string other_line(const LabelForm& form) {
  if (form.task == Task::pose) return concat("a box with ", form.keypoints, " keypoints");
  return form.task == Task::obb ? "a class with four corners" : "a class with a polygon";
}

Fields split_fields(std::string_view text, const LabelForm& form) {
  Fields fields;
  for (Lines line(text); line.next();) {
    const std::size_t start = fields.all.size();
    for (std::string_view rest = trim(line.text().substr(0, line.text().find('#'))); !rest.empty();) {
      const Number number = leading_real(rest);
      if (number.length != std::min(rest.find_first_of(" \t\v\f"), rest.size()) || std::fabs(number.value) > 1e9) {
        fields.bad_line = line.number();
        return fields;
      }
      fields.all.push_back({static_cast<float>(number.value), line.number()});
      rest = trim(rest.substr(number.length));
    }
    if (start % kFields == 0) {
      const bool polygon = is_polygon(fields.all, start, form.task);
      if (polygon) enclose_points(fields.all, start);
      if (polygon || is_box_and_more(fields.all.size() - start, form)) fields.all.resize(start + kFields);
    }
    if (fields.all.size() % kFields != 0 && fields.first_uneven_line == 0) fields.first_uneven_line = line.number();
  }
  return fields;
}

/// The line at which the records go wrong, or 0.
int malformed_line(const Fields& fields) {
  int line = fields.bad_line;
  for (std::size_t at = 0; at < fields.all.size(); at += kFields) {
    const Field& id = fields.all[at];
    if (id.value == std::floor(id.value) && at + kFields <= fields.all.size()) continue;
    line = id.line;
    break;
  }
  // Records may run over lines, but where that fails the cause is a line with a field too many or too few.
  return line != 0 && fields.first_uneven_line != 0 ? std::min(line, fields.first_uneven_line) : line;
}

}  // namespace

std::optional<std::vector<Label>> read_labels(const std::string& path, int classes, const LogSink& log,
                                              const LabelForm& form) {
  if (!path_exists(path)) return std::nullopt;
  const Fields fields = split_fields(read_text(path), form);
  const int stop = malformed_line(fields);
  std::vector<Label> labels;
  const auto complain = [&](int line, const std::string& cause, const char* outcome, const char* remedy) {
    if (form.strict) throw Error({path, line}, cause, remedy);
    warn(log, {path, line}, cause + outcome, remedy);
  };
  bool warned_of_units = false;
  for (std::size_t at = 0; at + kFields <= fields.all.size(); at += kFields) {
    const Field* field = &fields.all[at];
    if (stop != 0 && field[kFields - 1].line >= stop) break;
    const Label label{static_cast<int>(field[0].value),
                      {field[1].value, field[2].value, field[3].value, field[4].value},
                      field->starts_polygon};
    if (label.class_id < 0 || (classes > 0 && label.class_id >= classes)) {
      const std::string range = classes > 0 ? concat("from 0 to ", classes - 1) : "from 0 up";
      throw Error({path, field->line}, concat("the class is ", label.class_id, ", but the classes run ", range),
                  "correct the label or the number of classes");
    }
    const Box& box = label.box;
    if (!warned_of_units && (std::max({box.x, box.y, box.w, box.h}) > 2 || std::min(box.w, box.h) < 0)) {
      complain(field->line, "the box is not within the image", "",
               "give its centre and size as fractions from 0 to 1, not in pixels");
      warned_of_units = true;
    }
    labels.push_back(label);
  }
  if (stop != 0) {
    complain(stop, "this is not a record of five numbers or " + other_line(form),
             ", so the file is ignored from here on",
             "write `class x y width height`, with spaces between them and decimal points");
  }
  return labels;
}

}  // namespace detector::darknet
