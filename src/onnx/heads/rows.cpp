#include "onnx/heads/rows.h"

#include <algorithm>
#include <utility>

namespace detector::onnx {
namespace {

using Int = std::int64_t;

/// An output as a table with a row for each box.
struct Table {
  float at(Int row, Int column) const { return values[row * row_stride + column * column_stride]; }

  Floats values;
  Int rows = 0;
  Int columns = 0;
  Int row_stride = 0;
  Int column_stride = 1;
};

/// Each way to see an output as one. A first axis is the batch, or else has the rows.
std::vector<Table> tables_of(const Array& output) {
  Integers dims = output.dims();
  if (dims.size() == 4 && dims[2] == 1) dims.erase(dims.begin() + 2);
  if (output.size() == 0 || !output.known() || dims.empty() || dims.size() > 3) return {};
  const Floats values = output.reals();
  if (dims.size() == 1) return {{values, dims[0], 1, 1}};
  if (dims.size() == 2) return {{values, dims[0], dims[1], dims[1]}, {values, dims[1], 1, 1}};
  return {{values, dims[1], dims[2], dims[2]}, {values, dims[2], dims[1], 1, dims[2]}};
}

struct Column {
  const Table* table = nullptr;
  Int index = 0;

  float at(Int row, Int offset = 0) const { return table->at(row, index + offset); }
};

/// Where a layout has each part of a row. With `classes` there is one score; without, one for each class.
struct Layout {
  Column box;
  Column scores;
  Column classes;
  Column objectness;
  Column extras;
  Column image;
};

class LayoutReader {
 public:
  LayoutReader(const HeadFormula& formula, int boxes, float threshold, std::size_t most_rows)
      : formula_(formula), boxes_(boxes), threshold_(threshold), most_rows_(most_rows) {}

  void read_one(const Table& t) {
    const Int plain = t.columns - formula_.extras;
    const Column extras{&t, plain};
    if (t.rows == boxes_ && plain == 4 + formula_.classes) read({{&t, 0}, {&t, 4}, {}, {}, extras});
    if (t.rows == boxes_ && plain == 5 + formula_.classes) read({{&t, 0}, {&t, 5}, {}, {&t, 4}, extras});
    if (plain == 6) read({{&t, 0}, {&t, 4}, {&t, 5}, {}, extras});
    if (plain == 7) read({{&t, 1}, {&t, 6}, {&t, 5}, {}, extras, {&t, 0}});  // YOLOv7's, with NMS.
  }

  /// Boxes and scores, and perhaps classes, as outputs of their own.
  void read_several(const std::vector<Table>& tables) {
    for (const Table& box : tables) {
      for (const Table& scores : tables) {
        if (box.columns != 4 || formula_.extras != 0 || scores.rows != box.rows || &scores == &box) continue;
        if (box.rows == boxes_ && scores.columns == formula_.classes) read({{&box}, {&scores}});
        for (const Table& classes : tables) {
          if (scores.columns == 1 && classes.columns == 1 && classes.rows == box.rows && &classes != &scores)
            read({{&box}, {&scores}, {&classes}});
        }
      }
    }
  }

  std::vector<Reading> readings;

 private:
  void read(const Layout& layout) {
    Reading reading{{}, layout.classes.table == nullptr, layout.objectness.table != nullptr, layout.box.table->rows};
    // Any extras are in the boxes' table.
    reading.box_at = [table = *layout.box.table, box = layout.box.index, extras = layout.extras.index,
                      count = formula_.extras](Int index) {
      Row row{index};
      for (int i = 0; i < 4; ++i) row.box.at(i) = table.at(index, box + i);
      for (int i = 0; i < count; ++i) row.extras.push_back(table.at(index, extras + i));
      return row;
    };
    for (Int row = 0; row < reading.capacity; ++row) {
      if (layout.image.table != nullptr && layout.image.at(row) != 0) continue;
      const float objectness = layout.objectness.table == nullptr ? 1 : layout.objectness.at(row);
      for (int j = 0; j < (reading.dense ? formula_.classes : 1); ++j) {
        const float score = objectness * layout.scores.at(row, j);
        if (score <= threshold_) continue;
        if (reading.rows.size() == most_rows_) return;
        Row& found = reading.rows.emplace_back(reading.box_at(row));
        found.score = score;
        found.class_id =
            reading.dense ? j
                          : static_cast<int>(std::clamp<Int>(truncated(layout.classes.at(row)), -1, formula_.classes));
      }
    }
    readings.push_back(std::move(reading));
  }

  const HeadFormula& formula_;
  int boxes_;
  float threshold_;
  std::size_t most_rows_;
};

}  // namespace

std::vector<Reading> read_rows(const std::vector<Array>& outputs, const HeadFormula& formula, int boxes,
                               float threshold, std::size_t most_rows) {
  std::vector<Table> tables;
  for (const Array& output : outputs) {
    for (const Table& table : tables_of(output)) tables.push_back(table);
  }
  LayoutReader reader(formula, boxes, threshold, most_rows);
  if (outputs.size() > 1) reader.read_several(tables);
  for (const Table& table : tables) reader.read_one(table);
  return std::move(reader.readings);
}

}  // namespace detector::onnx
