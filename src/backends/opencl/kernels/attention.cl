// Attention without a score for each pair of pixels. A work-item takes one query through the keys of its area, four at
// a time, with an online softmax: it rescales its sums whenever it meets a larger score. Neighbouring work-items have
// neighbouring queries, so they read the same keys and values at the same time.

// Up to 16 values, and zeros for the rest. Nothing is read beyond them, since the buffer may end there.
INLINE float16 load_some(global const Value* values, int count) {
  if (count >= 16) return LOAD16(values);
  float16 some = 0.0f;
  for (int i = count - 1; i >= 0; --i) some = (float16)(LOAD(values + i), some.s01234567, some.s89ab, some.scde);
  return some;
}

// Value by value, since a head need not start on a quad.
INLINE void store_some(PARAMETERS, global Value* values, int count, float16 some) {
  if (!all(fabs(some) < OVERFLOW)) atomic_min(status, a.layer);
  for (int i = 0; i < min(count, 16); ++i, some = some.s123456789abcdef0) STORE(some.s0, values + i);
}

INLINE float sum_of(float4 x) { return (x.s0 + x.s1) + (x.s2 + x.s3); }

// The products of a query with the four keys that lie `at` from `keys`.
INLINE float4 products(global const Value* query, global const Value* keys, int4 at, int channels) {
  float4 p0 = 0.0f, p1 = 0.0f, p2 = 0.0f, p3 = 0.0f;
  int c = 0;
  for (; c + kQuad <= channels; c += kQuad) {
    const float4 q = LOAD4(query + c);
    p0 += q * LOAD4(keys + at.s0 + c);
    p1 += q * LOAD4(keys + at.s1 + c);
    p2 += q * LOAD4(keys + at.s2 + c);
    p3 += q * LOAD4(keys + at.s3 + c);
  }
  float4 sums = (float4)(sum_of(p0), sum_of(p1), sum_of(p2), sum_of(p3));
#define KEY(lane) LOAD(keys + at.s##lane + c)
  for (; c < channels; ++c) sums += LOAD(query + c) * EACH_LANE(KEY);
  return sums;
}

// The queries are `in`, the keys `other`, and the values take the place of the constants. `count` is the pixels of an
// area, and `number` the scale. The work-items are [area][head][run of kMixedValues channels][query].
kernel void attend(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Heads h = a.heads;
  const int runs = (h.value_channels + kMixedValues - 1) / kMixedValues;
  const int first = item_of(a) / a.count % runs * kMixedValues;
  const int head = item_of(a) / a.count / runs % h.count;
  const int top = item_of(a) / a.count / runs / h.count * a.count;
  const int pixel = top + item_of(a) % a.count;
  const int left = h.value_channels - first;
  global const Value* query = in + AT(a.in, pixel, head * h.query_stride);
  global const Value* keys = other + AT(a.other, top, head * h.key_stride);
  global const Value* values = (global const Value*)constants + AT(a.third, top, head * h.value_stride + first);

  float largest = -FLT_MAX;
  float total = 0.0f;
  float16 low = 0.0f, high = 0.0f;
  for (int key = 0; key < a.count; key += 4) {
    const int4 at = min(key + LANES, (int4)(a.count - 1)) * a.other.stride;
    const float4 scores = key + LANES < a.count ? a.number * products(query, keys, at, h.key_channels) : -INFINITY;
    const float before = largest;
    largest = fmax(largest, fmax(fmax(scores.s0, scores.s1), fmax(scores.s2, scores.s3)));
    const float rescale = exp(before - largest);
    float4 weights = exp(scores - largest);
    total = total * rescale + sum_of(weights);
    low *= rescale;
    high *= rescale;
    for (int i = key; i < min(key + 4, a.count); ++i, weights = weights.s1230) {
      low += weights.s0 * load_some(values + i * a.third.stride, left);
      high += weights.s0 * load_some(values + i * a.third.stride + 16, left - 16);
    }
  }
  global Value* result = out + AT(a.out, pixel, 0);
  store_some(OPERANDS, result + head * h.value_channels + first, left, low / total);
  store_some(OPERANDS, result + head * h.value_channels + first + 16, left - 16, high / total);
  if (head > 0 || first > 0) return;
  for (int c = a.out.c; c < padded(a.out.c); ++c) STORE(0.0f, result + c);
}
