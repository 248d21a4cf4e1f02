// The layers that pool, enlarge or rearrange a map.
#include <cstdint>
#include <cstdlib>

#include "base/text.h"
#include "darknet/layer_reader.h"

namespace detector::darknet {
namespace {

Layer single_op(const Shape& shape, const Op& op) {
  return {shape, [op](Lowering& to) { return to.add(op, {to.previous()}); }};
}

/// `padding` is the total of both sides, and an odd surplus goes right and down.
Window read_pool_window(LayerReader& reader) {
  const int stride = reader.integer("stride", 1, 1, kMaxWindow);
  const int size = reader.integer("size", stride, 1, kMaxWindow);
  const int padding = reader.integer("padding", size - 1, 0, 2 * kMaxWindow);
  const auto axis = [&](const char* key) {
    return WindowAxis{size, reader.integer(key, stride, 1, kMaxWindow), padding / 2, padding - padding / 2};
  };
  return {axis("stride_y"), axis("stride_x")};
}

Layer pool(LayerReader& reader, Pool::Kind kind, const Window& window) {
  const Shape in = reader.input();
  const Shape out = reader.slide(window, in.c, in);
  const auto leaves_input = [](const WindowAxis& axis, int input, int output) {
    return axis.before >= axis.size || (output - 1) * axis.stride - axis.before >= input;
  };
  if (leaves_input(window.y, in.h, out.h) || leaves_input(window.x, in.w, out.w)) {
    reader.fail("padding", "some windows lie wholly in the padding",
                concat("use padding=", 2 * (window.x.size - 1), " or less"));
  }
  return single_op(out, Pool{kind, window});
}

Layer channel_max(LayerReader& reader) {
  const Shape in = reader.input();
  const int channels = reader.integer("out_channels", 1, 1, in.c);
  return single_op({channels, in.h, in.w}, ChannelMax{channels});
}

void require_whole_blocks(LayerReader& reader, int side) {
  const Shape in = reader.input();
  if (in.h % side == 0 && in.w % side == 0) return;
  reader.fail_by_size("stride", concat("its input of ", in.w, "x", in.h, " does not divide by ", side));
}

Layer shuffle(LayerReader& reader, ShuffleKind kind) {
  const Shape in = reader.input();
  const int stride = reader.integer("stride", 1, 1, kMaxWindow);
  const std::int64_t s = stride;
  if (kind != ShuffleKind::space_to_depth && in.c % (s * s) != 0) {
    reader.fail("stride", concat("its ", in.c, " input channels do not divide by the stride squared, ", s * s),
                "correct the stride or the filters before it");
  }
  if (kind == ShuffleKind::depth_to_space) {
    return single_op(reader.checked_shape(in.c / (s * s), in.h * s, in.w * s), Shuffle{kind, stride});
  }
  require_whole_blocks(reader, stride);
  return single_op(reader.checked_shape(in.c * s * s, in.h / s, in.w / s), Shuffle{kind, stride});
}

}  // namespace

Layer read_maxpool(LayerReader& reader) {
  reader.refuse_flag("maxpool_zero_nonmax", "zeroing all but the maxima");
  const Window declared = read_pool_window(reader);
  const int antialiasing = reader.integer("antialiasing", 0, 0, 2);
  Window window = declared;
  if (antialiasing != 0) window.y.stride = window.x.stride = 1;
  Layer pooled = reader.flag("maxpool_depth") ? channel_max(reader) : pool(reader, Pool::Kind::max, window);
  if (antialiasing == 0) return pooled;
  const int down = declared.y.stride;
  const int across = declared.x.stride;
  return {reader.slide(blur_window(antialiasing, down, across), pooled.shape.c, pooled.shape),
          [=](Lowering& to) { return to.blur(antialiasing, down, across, pooled.lower(to)); }};
}

Layer read_local_avgpool(LayerReader& reader) { return pool(reader, Pool::Kind::mean, read_pool_window(reader)); }

Layer read_avgpool(LayerReader& reader) {
  const Shape in = reader.input();
  return single_op({in.c, 1, 1}, Pool{Pool::Kind::mean, Window{{in.h}, {in.w}}});
}

Layer read_upsample(LayerReader& reader) {
  const Shape in = reader.input();
  const int stride = reader.integer("stride", 2, -kMaxWindow, kMaxWindow);
  const float scale = reader.real("scale", 1);
  if (stride == 0) reader.fail("stride", "stride=0 gives no output", "use 2 to double the size");
  const int side = std::abs(stride);
  if (stride > 0) {
    return {reader.checked_shape(in.c, std::int64_t{in.h} * side, std::int64_t{in.w} * side),
            [=](Lowering& to) { return to.scale(scale, to.add(Upsample{side}, {to.previous()})); }};
  }
  require_whole_blocks(reader, side);
  return {{in.c, in.h / side, in.w / side}, [=](Lowering& to) {
            const NodeId mean = to.add(Pool{Pool::Kind::mean, square_window(side, side, 0)}, {to.previous()});
            return to.scale(scale * static_cast<float>(side * side), mean);  // Darknet sums each block.
          }};
}

Layer read_reorg(LayerReader& reader) {
  return shuffle(reader, reader.flag("reverse") ? ShuffleKind::depth_to_space : ShuffleKind::yolov2);
}

Layer read_reorg3d(LayerReader& reader) {
  reader.refuse_flag("reverse", "the inverse of reorg3d");
  return shuffle(reader, ShuffleKind::space_to_depth);
}

}  // namespace detector::darknet
