#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "graph/activation.h"
#include "onnx/evaluator/call.h"

namespace detector::onnx {
namespace {

using Int = std::int64_t;

template <class Formula>
Outputs unary(const Call& call, Formula formula) {
  const Array& x = call.in();
  if (!x.known()) return {x};
  std::vector<float> out = call.allocate<float>(x.dims());
  const Floats values = x.reals();
  std::transform(values.begin(), values.end(), out.begin(), formula);
  return {make_array(x.type(), x.dims(), std::move(out))};
}

template <Activation Kind>
Outputs activation(const Call& call) {
  return unary(call, [](float x) { return activate(Kind, x); });
}

template <class T, class Formula>
Array combine_as(const Call& call, const Array& a, const Array& b, const Integers& dims, Formula formula) {
  using Result = decltype(formula(T{}, T{}));
  constexpr bool kTruth = std::is_same_v<Result, bool>;
  const ElementType type = kTruth ? ElementType::boolean : a.type();
  if (!a.known() || !b.known()) return {type, dims};
  auto out = call.allocate<std::conditional_t<kTruth, Int, T>>(dims);
  const std::shared_ptr<const T> left = broadcast(call, a, dims).values<T>();
  const std::size_t step = b.size() == 1 ? 0 : 1;
  const std::shared_ptr<const T> right = (step == 0 ? b : broadcast(call, b, dims)).template values<T>();
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = formula(left.get()[i], right.get()[i * step]);
  return make_array(type, dims, std::move(out));
}

/// Combines all inputs, from the left.
template <class OfReals, class OfIntegers>
Outputs combine(const Call& call, OfReals of_reals, OfIntegers of_integers) {
  Array result = call.in();
  if (call.op.type != "Min" && call.op.type != "Max" && call.op.type != "Sum" && call.count() != 2)
    throw Unfit("it needs two inputs");
  for (std::size_t i = 1; i < call.count(); ++i) {
    const Array& other = call.in(i);
    const Integers dims = broadcast_dims(result.dims(), other.dims());
    if (has_fraction(other.type()) && !has_fraction(result.type())) result = result.cast(other.type());
    result = has_fraction(result.type()) ? combine_as<float>(call, result, other, dims, of_reals)
                                         : combine_as<Int>(call, result, other, dims, of_integers);
  }
  return {result};
}

/// Integers wrap around.
template <class Formula>
Outputs arithmetic(const Call& call) {
  return combine(call, Formula(), [](Int a, Int b) {
    return static_cast<Int>(Formula()(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
  });
}

template <class Formula>
Outputs compare(const Call& call) {
  return combine(call, Formula(), Formula());
}

void check_divisor(Int a, Int b) {
  if (b == 0 || (b == -1 && a == std::numeric_limits<Int>::min())) throw Unfit("it divides ", a, " by ", b);
}

Outputs divide(const Call& call) {
  return combine(call, std::divides<>(), [](Int a, Int b) {
    check_divisor(a, b);
    return a / b;
  });
}

Outputs modulo(const Call& call) {
  const bool sign_of_divisor = call.op.integer("fmod", 0) == 0;
  return combine(
      call, [](float a, float b) { return std::fmod(a, b); },
      [sign_of_divisor](Int a, Int b) {
        check_divisor(a, b);
        const Int rest = a % b;
        return sign_of_divisor && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      });
}

Outputs power(const Call& call) {
  return combine(
      call, [](float a, float b) { return b == 2 ? a * a : std::pow(a, b); },
      [](Int a, Int b) { return truncated(std::pow(static_cast<double>(a), static_cast<double>(b))); });
}

Outputs extreme(const Call& call) {
  const auto pick = [largest = call.op.type == "Max"](auto a, auto b) {
    return largest ? std::max(a, b) : std::min(a, b);
  };
  return combine(call, pick, pick);
}

Outputs parametric_relu(const Call& call) {
  return combine(
      call, [](float x, float slope) { return x < 0 ? slope * x : x; },
      [](Int, Int) -> Int { throw Unfit("it needs floats"); });
}

Outputs where(const Call& call) {
  const Integers dims = broadcast_dims(call.in().dims(), broadcast_dims(call.in(1).dims(), call.in(2).dims()));
  const ElementType type = call.in(1).type();
  if (!call.known()) return {Array(type, dims)};
  return {by_type(type, [&](auto zero) {
    using T = decltype(zero);
    std::vector<T> out = call.allocate<T>(dims);
    const auto condition = broadcast(call, call.in(), dims).values<Int>();
    const auto yes = broadcast(call, call.in(1), dims).values<T>();
    const auto no = broadcast(call, call.in(2), dims).values<T>();
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = (condition.get()[i] != 0 ? yes : no).get()[i];
    return make_array(type, dims, std::move(out));
  })};
}

Outputs clip(const Call& call) {
  if (!call.known()) return {Array(call.in().type(), call.in().dims())};
  constexpr float kFar = std::numeric_limits<float>::infinity();
  const float low = call.scalar(1, call.op.real("min", -kFar));
  const float high = call.scalar(2, call.op.real("max", kFar));
  return unary(call, [=](float x) { return std::min(std::max(x, low), high); });
}

Outputs leaky_relu(const Call& call) {
  return unary(call, [slope = call.op.real("alpha", 0.01F)](float x) { return x < 0 ? slope * x : x; });
}

Outputs exponential_unit(const Call& call) {
  const bool scaled = call.op.type == "Selu";
  const float alpha = call.op.real("alpha", scaled ? 1.67326324F : 1);
  const float gamma = call.op.real("gamma", scaled ? 1.05070099F : 1);
  return unary(call, [=](float x) { return gamma * (x < 0 ? alpha * (std::exp(x) - 1) : x); });
}

Outputs hard_sigmoid(const Call& call) {
  const bool swish = call.op.type == "HardSwish";
  const float alpha = call.op.real("alpha", swish ? 1.F / 6 : 0.2F);
  const float beta = call.op.real("beta", 0.5F);
  return unary(call, [=](float x) { return std::clamp(alpha * x + beta, 0.F, 1.F) * (swish ? x : 1); });
}

Outputs cast(const Call& call) {
  const ElementType type = call.op.type == "Cast" ? element_type(call.op.integer("to", 0)) : call.in(1).type();
  if (call.in().known() && !(is_real(call.in().type()) && has_fraction(type))) call.spend(call.in().size());
  return {call.in().cast(type)};
}

Outputs identity(const Call& call) { return {call.in()}; }

}  // namespace

const OperatorTable& elementwise_operators() {
  using C = const Call&;
  static const OperatorTable table = {
      {"Abs", [](C call) { return unary(call, [](float x) { return std::abs(x); }); }},
      {"Add", arithmetic<std::plus<>>},
      {"And", compare<std::logical_and<>>},
      {"Cast", cast},
      {"CastLike", cast},
      {"Ceil", [](C call) { return unary(call, [](float x) { return std::ceil(x); }); }},
      {"Clip", clip},
      {"Cos", [](C call) { return unary(call, [](float x) { return std::cos(x); }); }},
      {"Div", divide},
      {"Dropout", identity},
      {"Elu", exponential_unit},
      {"Equal", compare<std::equal_to<>>},
      {"Exp", [](C call) { return unary(call, [](float x) { return std::exp(x); }); }},
      {"Floor", [](C call) { return unary(call, [](float x) { return std::floor(x); }); }},
      {"Greater", compare<std::greater<>>},
      {"GreaterOrEqual", compare<std::greater_equal<>>},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", hard_sigmoid},
      {"Identity", identity},
      {"LeakyRelu", leaky_relu},
      {"Less", compare<std::less<>>},
      {"LessOrEqual", compare<std::less_equal<>>},
      {"Log", [](C call) { return unary(call, [](float x) { return std::log(x); }); }},
      {"Max", extreme},
      {"Min", extreme},
      {"Mish", activation<Activation::mish>},
      {"Mod", modulo},
      {"Mul", arithmetic<std::multiplies<>>},
      {"Neg", [](C call) { return unary(call, std::negate<>()); }},
      {"Not", [](C call) { return unary(call, [](float x) { return x == 0 ? 1.F : 0.F; }); }},
      {"Or", compare<std::logical_or<>>},
      {"PRelu", parametric_relu},
      {"Pow", power},
      {"Reciprocal", [](C call) { return unary(call, [](float x) { return 1 / x; }); }},
      {"Relu", activation<Activation::relu>},
      {"Round", [](C call) { return unary(call, [](float x) { return std::nearbyint(x); }); }},
      {"Selu", exponential_unit},
      {"Sigmoid", activation<Activation::logistic>},
      {"Sin", [](C call) { return unary(call, [](float x) { return std::sin(x); }); }},
      {"Softplus", [](C call) { return unary(call, [](float x) { return x > 20 ? x : std::log1p(std::exp(x)); }); }},
      {"Sqrt", [](C call) { return unary(call, [](float x) { return std::sqrt(x); }); }},
      {"Sub", arithmetic<std::minus<>>},
      {"Sum", arithmetic<std::plus<>>},
      {"Tanh", activation<Activation::tanh>},
      {"Where", where},
      {"Xor", compare<std::not_equal_to<>>},
  };
  return table;
}

}  // namespace detector::onnx
