// The numbers of onnx.proto, by message.
#pragma once

#include <cstdint>
#include <vector>

namespace detector::onnx {

using Integers = std::vector<std::int64_t>;

struct ModelProto {
  enum { ir_version = 1, producer_name = 2, producer_version = 3, graph = 7, opset_import = 8, metadata_props = 14 };
};
struct OperatorSetIdProto {
  enum { domain = 1, version = 2 };
};
struct StringStringEntryProto {
  enum { key = 1, value = 2 };
};
struct GraphProto {
  enum { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
};
struct NodeProto {
  enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
};
struct AttributeProto {
  enum { name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8, type = 20 };
  enum { kFloat = 1, kInt = 2, kString = 3, kInts = 7 };
};
struct TensorProto {
  enum {
    dims = 1,
    data_type = 2,
    float_data = 4,
    int32_data = 5,
    int64_data = 7,
    name = 8,
    raw_data = 9,
    double_data = 10,
    uint64_data = 11,
    external_data = 13
  };
  enum { kFloat = 1, kInt64 = 7 };
};
struct ValueInfoProto {  // With the messages nested in it.
  enum { name = 1, type = 2, tensor_type = 1, elem_type = 1, shape = 2, dim = 1, dim_value = 1 };
};

}  // namespace detector::onnx
