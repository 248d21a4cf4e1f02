// From a TensorProto to an Array, whose values may lie in the model's file or in one beside it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "onnx/file/array.h"
#include "onnx/file/wire_reader.h"

namespace detector::onnx {

struct NamedArray {
  std::string name;
  Array array;
};

class TensorReader {
 public:
  explicit TensorReader(std::shared_ptr<const RandomAccessFile> model) : model_(std::move(model)) {}

  /// Large tensors of real numbers stay in their file, which they keep open. Throws Unfit, or Error for a side file.
  NamedArray read(FieldReader tensor);

  std::vector<std::string> side_files() const;

 private:
  std::shared_ptr<const RandomAccessFile> side_file(const std::string& location);

  std::shared_ptr<const RandomAccessFile> model_;
  std::map<std::string, std::shared_ptr<const RandomAccessFile>> side_files_;  // By their real paths.
  std::map<const RandomAccessFile*, std::uint64_t> claimed_bytes_;
};

}  // namespace detector::onnx
