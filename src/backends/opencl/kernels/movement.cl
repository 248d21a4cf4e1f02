// The ops that only move values, and the way into and out of the network.

// By a factor of `step`. With 1, it copies whole quads.
kernel void repeat_pixels(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
  const int source = (spot.image * a.in.h + spot.y / a.step) * a.in.w + spot.x / a.step;
  store(OPERANDS, spot.pixel, spot.channel, LOAD4(in + AT(a.in, source, spot.channel)));
}

INLINE float picked(PARAMETERS, int pixel, int channel) {
  if (channel < a.to) return LOAD(out + AT(a.out, pixel, channel));
  float largest = -INFINITY;
  for (int c = a.from + channel - a.to; c < a.in.c; c += a.step) largest = fmax(largest, LOAD(in + AT(a.in, pixel, c)));
  return largest;
}

// Output channel `to` + k is the largest of every `step`th input channel from `from` + k on. Those before `to` stay.
// With a step that passes the end, it copies channels that do not start on a quad.
kernel void pick_channels(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
#define PICKED(lane) picked(OPERANDS, spot.pixel, spot.channel + lane)
  store(OPERANDS, spot.pixel, spot.channel, EACH_LANE(PICKED));
}

// The constants hold, for each padded output value of an image, where in the image's input it comes from.
kernel void rearrange(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
  const int cell = spot.y * a.out.w + spot.x;
  const int4 at = vload4(0, (global const int*)constants + cell * padded(a.out.c) + spot.channel);
  global const Value* image = in + AT(a.in, spot.image * a.in.h * a.in.w, 0);
#define SOURCE(lane) LOAD(image + at.s##lane)
  store(OPERANDS, spot.pixel, spot.channel, EACH_LANE(SOURCE));
}

// The constants are channel-major images, `step` floats apart.
kernel void import_planes(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
  global const float* planes = constants + spot.image * a.step + spot.y * a.out.w + spot.x;
#define PLANE(lane) planes[min(spot.channel + lane, a.out.c - 1) * a.out.h * a.out.w]
  store(OPERANDS, spot.pixel, spot.channel, EACH_LANE(PLANE));
}

// The output is channel-major floats. Neighbouring work-items take neighbouring pixels.
kernel void export_planes(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const int plane = a.in.h * a.in.w;
  const int quads = padded(a.in.c) / kQuad;
  const int image = item_of(a) / plane / quads;
  const int channel = item_of(a) / plane % quads * kQuad;
  const int cell = item_of(a) % plane;
  const float4 value = LOAD4(in + AT(a.in, image * plane + cell, channel));
  global float* planes = (global float*)out + (image * a.in.c + channel) * plane + cell;
  planes[0] = value.s0;
  if (channel + 1 < a.in.c) planes[plane] = value.s1;
  if (channel + 2 < a.in.c) planes[2 * plane] = value.s2;
  if (channel + 3 < a.in.c) planes[3 * plane] = value.s3;
}

// Hands over the status, and clears it for the next run.
kernel void export_status(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  for (int i = 0; i < kStatusWords; ++i) ((global int*)out)[i] = status[i];
  status[kNonFiniteLayer] = kAllFinite;
  status[kCandidates] = 0;
}
