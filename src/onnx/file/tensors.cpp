#include "onnx/file/tensors.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/half.h"
#include "base/memory.h"
#include "detector/error.h"
#include "onnx/file/parser.h"

namespace detector::onnx {
namespace {

namespace fs = std::filesystem;
using File = std::shared_ptr<const RandomAccessFile>;

/// Below this a tensor is read at once, since scalars and biases are read again and again.
constexpr std::int64_t kLeastLazyValues = 2048;
/// Exporters may write a file for each tensor, and each stays open.
constexpr std::size_t kMaxSideFiles = 900;

struct BrainFloat {
  std::uint16_t bits;
};

template <class Stored>
float widen(Stored value) {
  return static_cast<float>(value);
}
float widen(Half value) { return to_float(value); }
float widen(BrainFloat value) {
  const std::uint32_t bits = std::uint32_t{value.bits} << 16;
  float wide = 0;
  std::memcpy(&wide, &bits, sizeof wide);
  return wide;
}

template <class Stored>
std::vector<Stored> read_stored(const RandomAccessFile& file, std::uint64_t offset, std::size_t count) {
  std::vector<Stored> stored(count);
  file.read(offset, count * sizeof(Stored), stored.data());
  return stored;
}

template <class Stored>
std::vector<float> widen_all(std::vector<Stored> stored) {
  if constexpr (std::is_same_v<Stored, float>) {
    return stored;
  } else {
    std::vector<float> values(stored.size());
    std::transform(stored.begin(), stored.end(), values.begin(), [](Stored value) { return widen(value); });
    return values;
  }
}

class StoredTensor {
 public:
  StoredTensor(ElementType type, Integers dims, File file, const Extent& bytes)
      : type_(type), dims_(std::move(dims)), count_(element_count(dims_)), file_(std::move(file)), bytes_(bytes) {}

  Array array() const {
    switch (type_) {
      case ElementType::float32: return reals<float>();
      case ElementType::float16: return reals<Half>();
      case ElementType::bfloat16: return reals<BrainFloat>();
      case ElementType::float64: return reals<double>();
      case ElementType::uint8: return reals<std::uint8_t>();
      case ElementType::int8: return reals<std::int8_t>();
      case ElementType::boolean: return integers<std::uint8_t>();
      case ElementType::uint16: return integers<std::uint16_t>();
      case ElementType::int16: return integers<std::int16_t>();
      case ElementType::uint32: return integers<std::uint32_t>();
      case ElementType::int32: return integers<std::int32_t>();
      default: return integers<std::int64_t>();
    }
  }

 private:
  void check_size(std::size_t item_bytes) const {
    if (bytes_.size / item_bytes >= static_cast<std::uint64_t>(count_)) return;
    throw Unfit("a tensor of ", describe_dims(dims_), " has only ", bytes_.size, " bytes");
  }

  template <class Stored>
  Array reals() const {
    check_size(sizeof(Stored));
    const LazyFloats values(count_, [file = file_, offset = bytes_.offset](std::size_t first, std::size_t count) {
      return Floats(widen_all(read_stored<Stored>(*file, offset + first * sizeof(Stored), count)));
    });
    return {type_, dims_, count_ < kLeastLazyValues ? LazyFloats(values.read()) : values};
  }

  template <class Stored>
  Array integers() const {
    check_size(sizeof(Stored));
    if (count_ > 1 << 20) require_memory(static_cast<double>(count_) * 16, "a tensor of integers");
    const std::vector<Stored> stored = read_stored<Stored>(*file_, bytes_.offset, count_);
    return {type_, dims_, Integers(stored.begin(), stored.end())};
  }

  ElementType type_;
  Integers dims_;
  std::int64_t count_;
  File file_;
  Extent bytes_;
};

/// Floats of 16 bits are listed as the integers that have their bits.
Array from_integers(ElementType type, const Integers& dims, Integers listed) {
  if (type != ElementType::float16 && type != ElementType::bfloat16) return {type, dims, std::move(listed)};
  std::vector<float> values;
  values.reserve(listed.size());
  for (const std::int64_t item : listed) {
    const auto bits = static_cast<std::uint16_t>(item);
    values.push_back(type == ElementType::float16 ? widen(Half{bits}) : widen(BrainFloat{bits}));
  }
  return {type, dims, LazyFloats(std::move(values))};
}

/// Floats that are not packed come in a field each.
Array from_pieces(ElementType type, const Integers& dims, const File& file, const std::vector<Extent>& pieces) {
  if (pieces.size() == 1) return StoredTensor(type, dims, file, pieces[0]).array();
  const std::uint64_t item_bytes = type == ElementType::float64 ? sizeof(double) : sizeof(float);
  std::vector<float> values;
  for (const Extent& piece : pieces) {
    const Floats some =
        StoredTensor(type, {static_cast<std::int64_t>(piece.size / item_bytes)}, file, piece).array().reals();
    values.insert(values.end(), some.begin(), some.end());
  }
  return {type, dims, LazyFloats(std::move(values))};
}

std::uint64_t byte_count(const std::map<std::string, std::string>& entries, const char* key, std::uint64_t otherwise) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return otherwise;
  const std::string& text = entry->second;
  std::uint64_t value = 0;
  const std::from_chars_result end = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end.ec != std::errc() || end.ptr != text.data() + text.size())
    throw Unfit("a tensor's ", key, " is ", in_quotes(text));
  return value;
}

bool lies_under(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

NamedArray TensorReader::read(FieldReader tensor) {
  std::string name;
  Integers dims;
  std::int64_t type_number = 0;
  Integers listed;
  std::vector<Extent> pieces;
  std::map<std::string, std::string> external;
  while (tensor.next()) {
    switch (tensor.number()) {
      case TensorProto::name: name = tensor.text(); break;
      case TensorProto::dims: tensor.append_to(dims); break;
      case TensorProto::data_type: type_number = tensor.integer(); break;
      case TensorProto::raw_data: pieces = {tensor.bytes()}; break;
      case TensorProto::float_data:
      case TensorProto::double_data: pieces.push_back(tensor.bytes()); break;
      case TensorProto::int32_data:
      case TensorProto::int64_data:
      case TensorProto::uint64_data: tensor.append_to(listed); break;
      case TensorProto::external_data: external.insert(read_entry(tensor.message())); break;
      default: break;
    }
  }
  const ElementType type = element_type(type_number);
  if (external.count("location") == 0) {
    return {name,
            pieces.empty() ? from_integers(type, dims, std::move(listed)) : from_pieces(type, dims, model_, pieces)};
  }
  const File file = side_file(external["location"]);
  const std::uint64_t offset = byte_count(external, "offset", 0);
  const std::uint64_t room = file->size() - std::min<std::uint64_t>(offset, file->size());
  const std::uint64_t length = byte_count(external, "length", room);
  if (offset > file->size() || length > room) {
    throw Error({file->path()},
                concat("the file ends at byte ", file->size(), ", before the weights ", in_quotes(name), " do"),
                "copy or download it again, together with " + model_->path());
  }
  // Tensors that overlap would let a small file fill the memory.
  if ((claimed_bytes_[file.get()] += element_count(dims)) > 2 * file->size()) {
    throw Unfit("the tensors in ", file->path(), " have more values than it has bytes");
  }
  return {name, StoredTensor(type, dims, file, {offset, length}).array()};
}

std::shared_ptr<const RandomAccessFile> TensorReader::side_file(const std::string& location) {
  const fs::path relative = fs::path(location).lexically_normal();
  const fs::path given = fs::path(model_->path()).parent_path() / relative;
  const auto refuse = [&] {
    throw Error({model_->path()},
                "its weights are said to be in " + in_quotes(location) + ", outside the model's folder",
                "save the model with its weights inside it or beside it");
  };
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      *relative.begin() == "..")
    refuse();
  std::error_code failure;
  const fs::path real = fs::canonical(given, failure);
  if (failure) {
    throw Error({given},
                "this file holds the weights of " + model_->path() + ", but cannot be opened: " + failure.message(),
                "put it beside the model");
  }
  // Hugging Face's cache keeps both files in one folder, and links to them from another.
  const fs::path folder = fs::canonical(fs::absolute(model_->path()).parent_path(), failure);
  const fs::path real_folder = fs::canonical(model_->path(), failure).parent_path();
  if (folder.empty() || real_folder.empty() || (!lies_under(real, folder) && !lies_under(real, real_folder))) refuse();
  File& file = side_files_[real];
  if (side_files_.size() > kMaxSideFiles) {
    throw Error({model_->path()}, concat("its weights are in more than ", kMaxSideFiles, " files"),
                "save it with all_tensors_to_one_file=True");
  }
  if (!file) file = std::make_shared<const RandomAccessFile>(given);
  return file;
}

std::vector<std::string> TensorReader::side_files() const {
  std::vector<std::string> paths;
  paths.reserve(side_files_.size());
  for (const auto& [real, file] : side_files_) paths.push_back(file->path());
  return paths;
}

}  // namespace detector::onnx
