// The other ops that compute.

// The constants are three rows: the weights of the input, those of the other, and the biases.
kernel void add(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
  global const float* rows = constants + spot.channel;
  const int row = padded(a.out.c);
  float4 sum = vload4(0, rows) * LOAD4(in + AT(a.in, spot.pixel, spot.channel)) + vload4(0, rows + 2 * row);
  if (spot.channel < a.other.c) sum += vload4(0, rows + row) * LOAD4(other + AT(a.other, spot.pixel, spot.channel));
  store(OPERANDS, spot.pixel, spot.channel, activate(a.activation, sum));
}

kernel void multiply(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
  global const Value* factors = other + AT(a.other, a.other.h * a.other.w == 1 ? spot.image : spot.pixel, 0);
  const float4 factor = a.other.c == 1 ? (float4)LOAD(factors) : LOAD4(factors + spot.channel);
  const float4 product = factor * LOAD4(in + AT(a.in, spot.pixel, spot.channel));
  store(OPERANDS, spot.pixel, spot.channel, activate(a.activation, product));
}

kernel void pool(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
  const int top = spot.y * a.y.stride - a.y.before;
  const int left = spot.x * a.x.stride - a.x.before;
  const int2 first = (int2)(max(left, 0), max(top, 0));
  const int2 end = (int2)(min(left + a.x.size, a.in.w), min(top + a.y.size, a.in.h));
  float4 largest = -INFINITY;
  float4 sum = 0.0f;
  for (int y = first.y; y < end.y; ++y) {
    for (int x = first.x; x < end.x; ++x) {
      const float4 value = LOAD4(in + AT(a.in, (spot.image * a.in.h + y) * a.in.w + x, spot.channel));
      largest = value > largest ? value : largest;
      sum += value;
    }
  }
  const float cells = (end.y - first.y) * (end.x - first.x);
  store(OPERANDS, spot.pixel, spot.channel, a.kind == POOL_MAX ? largest : sum / cells);
}

INLINE float4 channel_shares(const struct Arguments a, global const Value* values, int channel, float shift) {
  const float4 x = LOAD4(values + channel);
  const float4 shares = a.kind == NORMALIZE_RELU ? fmax(x, (float4)0.0f) : exp(x - shift);
  return channel + LANES < a.in.c ? shares : (float4)0.0f;
}

// A work-item for each pixel. `number` is epsilon.
kernel void normalize_channels(PARAMETERS) {
  const int pixel = item_of(a);
  if (pixel >= a.end_item) return;
  global const Value* values = in + AT(a.in, pixel, 0);
  float shift = 0.0f;
  if (a.kind == NORMALIZE_SHIFTED_EXP) {
    shift = -INFINITY;
    for (int c = 0; c < a.in.c; ++c) shift = fmax(shift, LOAD(values + c));
  }
  float4 sums = 0.0f;
  for (int c = 0; c < a.in.c; c += kQuad) sums += channel_shares(a, values, c, shift);
  const float sum = a.number + sums.s0 + sums.s1 + sums.s2 + sums.s3;
  for (int c = 0; c < a.in.c; c += kQuad) store(OPERANDS, pixel, c, channel_shares(a, values, c, shift) / sum);
}

// A work-item for each run of `count` channel-major values. `number` is the temperature.
kernel void softmax(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const int plane = a.in.h * a.in.w;
  const int runs = a.in.c * plane / a.count;
  const int top = item_of(a) / runs * plane;
  const int first = item_of(a) % runs * a.count;
#define INPUT(i) LOAD(in + AT(a.in, top + (i) % plane, (i) / plane))
  float largest = -INFINITY;
  for (int i = first; i < first + a.count; ++i) largest = fmax(largest, INPUT(i));
  float sum = 0.0f;
  for (int i = first; i < first + a.count; ++i) sum += exp((INPUT(i) - largest) / a.number);
  if (!isfinite(sum)) atomic_min(status, a.layer);
  for (int i = first; i < first + a.count; ++i) {
    global Value* values = out + AT(a.out, top + i % plane, 0);
    STORE(exp((INPUT(i) - largest) / a.number) / sum, values + i / plane);
    if (i / plane < a.out.c - 1) continue;
    for (int c = a.out.c; c < padded(a.out.c); ++c) STORE(0.0f, values + c);
  }
}
