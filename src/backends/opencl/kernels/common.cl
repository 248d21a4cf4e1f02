// Storage, activations and the epilogue. Half is only storage, which needs no extension; arithmetic is float.

#define INLINE static __attribute__((always_inline))

#if HALF
typedef half Value;
#define LOAD(p) vload_half(0, p)
#define LOAD4(p) vload_half4(0, p)
#define LOAD16(p) vload_half16(0, p)
#define STORE(v, p) vstore_half_rte(v, 0, p)
#define STORE4(v, p) vstore_half4_rte(v, 0, p)
#define OVERFLOW 65520.0f
#else
typedef float Value;
#define LOAD(p) (*(p))
#define LOAD4(p) vload4(0, p)
#define LOAD16(p) vload16(0, p)
#define STORE(v, p) (*(p) = (v))
#define STORE4(v, p) vstore4(v, 0, p)
#define OVERFLOW INFINITY
#endif

// Every kernel takes the same parameters. The three tensors may share a buffer.
#define PARAMETERS                                                                                     \
  global Value *out, global const Value *in, global const Value *other, global const float *constants, \
      global int *status, const struct Arguments a
#define OPERANDS out, in, other, constants, status, a

#define AT(view, pixel, channel) ((view).offset + (pixel) * (view).stride + (channel))
#define LANES ((int4)(0, 1, 2, 3))
#define EACH_LANE(f) (float4)(f(0), f(1), f(2), f(3))

INLINE int padded(int channels) { return (channels + kQuad - 1) / kQuad * kQuad; }

// A launch is a column of work-groups.
INLINE int item_of(const struct Arguments a) {
  return a.first_item + (int)(get_group_id(1) * get_local_size(0) + get_local_id(0));
}

// The four channels of the output that a work-item computes, in most kernels.
struct Spot {
  int pixel, channel;
  int image, y, x;
};

INLINE struct Spot spot_of(const struct Arguments a) {
  const int quads = padded(a.out.c) / kQuad;
  const int pixel = item_of(a) / quads;
  const int row = pixel / a.out.w;
  const struct Spot spot = {pixel, item_of(a) % quads * kQuad, row / a.out.h, row % a.out.h, pixel % a.out.w};
  return spot;
}

// The formulas of graph/activation.h, with one exponential for all, since each copy of it is slow to compile.
INLINE float4 activate(int kind, float4 x) {
  const float4 zero = 0.0f;
  const float4 one = 1.0f;
  if (kind == ACTIVATION_linear) return x;
  if (kind == ACTIVATION_leaky) return x < zero ? 0.1f * x : x;
  float4 power = -x;
  switch (kind) {
    case ACTIVATION_relu: return x < zero ? zero : x;
    case ACTIVATION_relu6: return x < zero ? zero : x > 6.0f ? 6.0f * one : x;
    case ACTIVATION_relie: return x < zero ? 0.01f * x : x;
    case ACTIVATION_hard_mish: return x > zero ? x : x <= -2.0f ? zero : 0.5f * x * x + x;
    case ACTIVATION_ramp: return (x < zero ? zero : x) + 0.1f * x;
    case ACTIVATION_hardtan: return x < -one ? -one : x > one ? one : x;
    case ACTIVATION_plse:
      return x < -4.0f ? 0.01f * (x + 4.0f) : x > 4.0f ? 0.01f * (x - 4.0f) + one : 0.125f * x + 0.5f;
    case ACTIVATION_lhtan: return x < zero ? 0.001f * x : x > one ? 0.001f * (x - one) + one : x;
    case ACTIVATION_stair: {
      const float4 pair = floor(0.5f * x);
      const float4 into_pair = x - 2.0f * pair;
      return into_pair < one ? pair : pair + into_pair - one;
    }
    case ACTIVATION_mish:
    case ACTIVATION_elu:
    case ACTIVATION_selu: power = x; break;
    case ACTIVATION_gelu: power = -2.0f * (0.797885f * x + 0.035677f * x * x * x); break;
    case ACTIVATION_tanh: power = -2.0f * x; break;
  }
  // Mish squares the exponential, and a GPU may divide by more than 2^126 wrongly.
  const float4 most = kind == ACTIVATION_mish ? 20.0f : 80.0f;
  const float4 e = exp(power > most ? most : power);
  switch (kind) {
    case ACTIVATION_mish: return x * (e * (e + 2.0f) / (e * (e + 2.0f) + 2.0f));
    case ACTIVATION_elu: return x < zero ? e - one : x;
    case ACTIVATION_selu: return 1.0507f * (x < zero ? 1.6732f * (e - one) : x);
    case ACTIVATION_swish:
    case ACTIVATION_gelu: return x / (one + e);
    case ACTIVATION_tanh:
    case ACTIVATION_loggy: return 2.0f / (one + e) - one;
    default: return one / (one + e);
  }
}

// Every value passes here, so this is where padding is zeroed and an overflow is noticed.
INLINE void store(PARAMETERS, int pixel, int channel, float4 value) {
  value = channel + LANES < a.out.c ? value : (float4)0.0f;
  if (!all(fabs(value) < OVERFLOW)) atomic_min(status, a.layer);
  STORE4(value, out + AT(a.out, pixel, channel));
}

// The epilogue of a convolution, whose sum holds the bias already.
INLINE void finish(PARAMETERS, int pixel, int channel, float4 sum) {
  sum = activate(a.activation, sum);
  if (a.other.c > 0) sum = activate(a.final_activation, sum + LOAD4(other + AT(a.other, pixel, channel)));
  store(OPERANDS, pixel, channel, sum);
}
