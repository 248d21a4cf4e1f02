// From 8-bit pixels to the network's input, by the formulas of graph/resize.h. The host has worked out the taps.

// The channels of a pixel as the network takes them, from 0 to 255.
INLINE int4 source_pixel(global const uchar* pixel, global const struct Picture* picture, int channels) {
  const int alpha = picture->pixel_bytes == 4 ? pixel[3] : 255;
  const int3 colour =
      picture->pixel_bytes == 1 ? (int3)pixel[0] : (int3)(pixel[picture->first], pixel[1], pixel[2 - picture->first]);
  if (channels >= 3) return (int4)(colour, alpha);
  return (int4)((77 * colour.s0 + 150 * colour.s1 + 29 * colour.s2) >> 8, alpha, 0, 0);
}

INLINE float4 blend(int4 upper_left, int4 upper_right, int4 lower_left, int4 lower_right, float across, float down) {
  const float4 upper = (1.0f - across) * convert_float4(upper_left) + across * convert_float4(upper_right);
  const float4 lower = (1.0f - across) * convert_float4(lower_left) + across * convert_float4(lower_right);
  return (1.0f - down) * upper + down * lower;
}

INLINE float4 blend_fixed(int4 upper_left, int4 upper_right, int4 lower_left, int4 lower_right, int across, int down) {
  const int4 upper = (upper_left * (TAP_UNIT - across) + upper_right * across) >> 4;
  const int4 lower = (lower_left * (TAP_UNIT - across) + lower_right * across) >> 4;
  return convert_float4(((upper * (TAP_UNIT - down) >> 16) + (lower * down >> 16) + 2) >> 2);
}

// The constants are Pictures, `step` words apart. A work-item for each pixel.
kernel void resize(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
  global const struct Picture* picture = (global const struct Picture*)(constants + spot.image * a.step);
  global const struct Tap* taps = (global const struct Tap*)(picture + 1);
  global const uchar* pixels = (global const uchar*)(taps + a.out.w + a.out.h);
  const int x = spot.x - picture->left;
  const int y = spot.y - picture->top;
  float4 value = picture->fill;
  if (x >= 0 && x < picture->width && y >= 0 && y < picture->height) {
    const struct Tap across = taps[x];
    const struct Tap down = taps[a.out.w + y];
    const int4 upper_left = source_pixel(pixels + down.first + across.first, picture, a.out.c);
    const int4 upper_right = source_pixel(pixels + down.first + across.second, picture, a.out.c);
    const int4 lower_left = source_pixel(pixels + down.second + across.first, picture, a.out.c);
    const int4 lower_right = source_pixel(pixels + down.second + across.second, picture, a.out.c);
    value = picture->fixed_point
                ? blend_fixed(upper_left, upper_right, lower_left, lower_right, (int)across.weight, (int)down.weight)
                : blend(upper_left, upper_right, lower_left, lower_right, across.weight, down.weight);
  }
  store(OPERANDS, spot.pixel, 0, value / picture->divisor);
}
