// The sliding window of convolutions and pools.
#pragma once

namespace detector {

/// Output position p covers the input positions p·stride − before + i·dilation, for i < size.
struct WindowAxis {
  int size = 1;
  int stride = 1;
  int before = 0;  ///< The border at the top or left.
  int after = 0;   ///< The border at the bottom or right.
  int dilation = 1;

  int extent() const { return (size - 1) * dilation + 1; }
  int positions(int input) const {
    const int room = input + before + after - extent();
    return room < 0 ? 0 : room / stride + 1;
  }
  bool operator==(const WindowAxis& other) const {
    return size == other.size && stride == other.stride && before == other.before && after == other.after &&
           dilation == other.dilation;
  }
};

struct Window {
  WindowAxis y;
  WindowAxis x;

  int taps() const { return y.size * x.size; }
  bool operator==(const Window& other) const { return y == other.y && x == other.x; }
};

/// The same on both axes, with equal borders.
inline Window square_window(int size, int stride, int border, int dilation = 1) {
  const WindowAxis axis{size, stride, border, border, dilation};
  return {axis, axis};
}

}  // namespace detector
