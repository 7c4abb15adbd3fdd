// What each operation gives, for a number or for each lane of a vector. Fusion and the compiler
// fold constants with these same functions.

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES {

// The others take one number at a time.
template <class T>
constexpr bool has_vector_form(op code) {
  const bool divides = code == op::divide || code == op::divide_unsigned;
  return std::is_arithmetic_v<T> && !(divides && std::is_integral_v<T>) && code != op::power &&
         (code != op::erf || sizeof(T) == 4) && code != op::to_int64 && code != op::to_int32 &&
         (code < op::floor || code > op::round);
}

template <class V>
LABELFUSE_INLINE V magnitude(V x) {
  using bits = bits_t<lane_t<V>>;
  return reinterpret<lane_t<V>>(reinterpret<bits>(x) & (std::numeric_limits<bits>::max)());
}

template <class V>
LABELFUSE_INLINE V clamped(V x, double least, double most) {
  x = x < splat<V>(least) ? splat<V>(least) : x;
  return x > splat<V>(most) ? splat<V>(most) : x;
}

template <class T>
struct float_form {
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  // To add this rounds a small number to an integer, which is then in the lowest bits.
  static constexpr T rounder = 3 * static_cast<T>(bits_t<T>{1} << (fraction_bits - 1));
  // The first part has so few bits that its product with an exponent is exact.
  // NOLINTNEXTLINE(modernize-use-std-numbers)
  static constexpr T ln2_high = sizeof(T) == 4 ? T{0x1.62ep-1} : static_cast<T>(0x1.62e42feep-1);
  static constexpr T ln2_low =
      static_cast<T>(sizeof(T) == 4 ? 0x1.0bfbe8e7bcd5ep-15 : 0x1.a39ef35793c76p-33);

  // The whole number nearest to a * b. The x87 would otherwise keep more digits than T has.
  template <class V>
  LABELFUSE_INLINE static V whole_product(V a, double b) {
    return rounded(multiply_add(a, splat<V>(b), splat<V>(rounder))) - rounder;
  }

  // 2^n, for a whole number n that is no further from 0 than a normal exponent.
  template <class V>
  LABELFUSE_INLINE static V power_of_two(V n) {
    using bits = std::make_unsigned_t<bits_t<T>>;
    return reinterpret<T>(reinterpret<bits>(n + (rounder + bias)) << fraction_bits);
  }
};

// Splits x into n ln 2 + r, and returns e^r - 1 by its series.
template <class V>
LABELFUSE_INLINE V reduced_exp(V x, V& n) {
  using T = lane_t<V>;
  using form = float_form<T>;
  constexpr auto factors = [] {
    std::array<T, sizeof(T) == 4 ? 8 : 14> made{};
    double factorial = 1;
    for (std::size_t k = 1; k < made.size(); ++k)
      made[k] = static_cast<T>(1 / (factorial *= static_cast<double>(k)));
    return made;
  }();
  n = form::whole_product(x, std::numbers::log2e);
  const V r =
      multiply_add(n, splat<V>(-form::ln2_low), multiply_add(n, splat<V>(-form::ln2_high), x));
  V sum = splat<V>(factors.back());
  LABELFUSE_UNROLL
  for (std::size_t k = factors.size() - 2; k >= 2; --k)
    sum = multiply_add(sum, r, splat<V>(factors[k]));
  return multiply_add(rounded(r * r), sum, r);
}

template <class V>
LABELFUSE_INLINE V exp_of(V x) {
  using form = float_form<lane_t<V>>;
  V n;
  const V near_one = reduced_exp(clamped(x, -0.9 * form::bias, 0.9 * form::bias), n) + 1;
  // In two factors, so that the result can overflow or be subnormal.
  const V half = form::whole_product(n, 0.5);
  return rounded(near_one * form::power_of_two(half) * form::power_of_two(n - half));
}

// By e^2x - 1, which keeps its digits near 0.
template <class V>
LABELFUSE_INLINE V tanh_of(V x) {
  using T = lane_t<V>;
  const V size = magnitude(x);
  V n;
  const V rest = reduced_exp(clamped(size + size, 0, 40), n);
  const V power = float_form<T>::power_of_two(n);
  const V grown = multiply_add(power, rest, power - 1);
  const auto sign = reinterpret<bits_t<T>>(x) ^ reinterpret<bits_t<T>>(size);
  return reinterpret<T>(reinterpret<bits_t<T>>(grown / (grown + 2)) | sign);
}

// For floats, as the tanh of an odd polynomial that was fitted up to 4, where erf rounds to 1.
template <class V>
LABELFUSE_INLINE V erf_of(V x) {
  if constexpr (sizeof(lane_t<V>) == 8) {
    return std::erf(x);
  } else {
    constexpr std::array factors{1.41950564e-7, -5.66981169e-6, 8.76435639e-5, -6.19796811e-4,
                                 -1.9182126e-4, 0.102769053,    1.12837927};
    x = clamped(x, -4, 4);
    const V square = rounded(x * x);
    V sum = splat<V>(factors[0]);
    LABELFUSE_UNROLL
    for (std::size_t k = 1; k < factors.size(); ++k)
      sum = multiply_add(sum, square, splat<V>(factors[k]));
    return tanh_of(rounded(x * sum));
  }
}

// With x = 2^n m and m near 1, ln m is twice the series of artanh s, for s = (m - 1) / (m + 1).
template <class V>
LABELFUSE_INLINE V log_of(V x) {
  using T = lane_t<V>;
  using form = float_form<T>;
  using bits = std::make_unsigned_t<bits_t<T>>;
  constexpr bits one = bits{form::bias} << form::fraction_bits;
  constexpr bits lowest = std::bit_cast<bits>(std::numbers::sqrt2_v<T> / 2);
  constexpr bits infinity = bits{(2 * form::bias) + 1} << form::fraction_bits;
  const auto is_tiny = x < (std::numeric_limits<T>::min)();
  const auto moved = reinterpret<bits>(is_tiny ? x * T{0x1p64} : x) + (one - lowest);
  const V n =
      reinterpret<T>((moved >> form::fraction_bits) | std::bit_cast<bits>(form::rounder)) -
      (is_tiny ? splat<V>(form::rounder + form::bias + 64) : splat<V>(form::rounder + form::bias));
  const V f = reinterpret<T>((moved & ((bits{1} << form::fraction_bits) - 1)) + lowest) - 1;
  const V s = f / (f + 2);
  const V square = rounded(s * s);
  V sum{};
  LABELFUSE_UNROLL
  for (int k = sizeof(T) == 4 ? 9 : 21; k >= 3; k -= 2)
    sum = multiply_add(sum, square, splat<V>(2.0 / k));
  // 2s is f - sf, in which the exact f is the larger part.
  const V small = multiply_add(s, multiply_add(sum, square, -f), rounded(n * form::ln2_low));
  const V result = multiply_add(n, splat<V>(form::ln2_high), small + f);
  const V endless = splat<V>(std::bit_cast<T>(infinity));
  const V otherwise =
      x == 0 ? -endless : splat<V>(std::bit_cast<T>(infinity | (infinity >> 1U)));  // NaN
  const V if_positive = x < endless ? result : x;
  return x > 0 ? if_positive : otherwise;
}

// ONNX does not define a cast that is out of range. This is what ONNX Runtime gives on x86.
template <class Integer, class T>
LABELFUSE_INLINE std::int64_t truncate(T x) {
  constexpr Integer least = (std::numeric_limits<Integer>::min)();
  return x >= static_cast<T>(least) && x < -static_cast<T>(least) ? static_cast<Integer>(x) : least;
}

// NOLINTBEGIN(*-cognitive-complexity, *-implicit-bool-conversion, *-redundant-expression)
// clang-format off

// Integers wrap around. A quotient that is not defined is 0, or wraps too.
template <op Code, class V>
LABELFUSE_INLINE V compute_integer(V x, V y) {
  using enum op;
  const auto a = convert<std::uint64_t>(x);
  [[maybe_unused]] const auto b = convert<std::uint64_t>(y);
  if constexpr (Code == negate) return convert<std::int64_t>(0 - a);
  if constexpr (Code == absolute) return x < 0 ? convert<std::int64_t>(0 - a) : x;
  if constexpr (Code == add) return convert<std::int64_t>(a + b);
  if constexpr (Code == subtract) return convert<std::int64_t>(a - b);
  if constexpr (Code == multiply) return convert<std::int64_t>(a * b);
  if constexpr (Code == divide) return y == 0 || y == -1 ? convert<std::int64_t>(a * b) : x / y;
  if constexpr (Code == divide_unsigned) return convert<std::int64_t>(b == 0 ? 0 : a / b);
  if constexpr (Code == least) return y < x ? y : x;
  if constexpr (Code == greatest) return y > x ? y : x;
  if constexpr (Code == bit_and) return x & y;
  if constexpr (Code == bit_or) return x | y;
  if constexpr (Code == bit_xor) return x ^ y;
  if constexpr (Code == shift_left) return convert<std::int64_t>(a << (b & 63));
  if constexpr (Code == shift_right) return convert<std::int64_t>(a >> (b & 63));
  // Copies the sign over the top y bits.
  if constexpr (Code == sign_extend) return convert<std::int64_t>(a << (b & 63)) >> (y & 63);
}

template <op Code, class V>
LABELFUSE_INLINE V compute_float(V x, [[maybe_unused]] V y) {
  using enum op;
  if constexpr (Code == negate) return -x;
  if constexpr (Code == absolute) return magnitude(x);
  if constexpr (Code == exp) return exp_of(x);
  if constexpr (Code == log) return log_of(x);
  if constexpr (Code == sqrt) return root(x);
  if constexpr (Code == tanh) return tanh_of(x);
  if constexpr (Code == erf) return erf_of(x);
  if constexpr (Code == logistic) return 1 / (1 + exp_of(-x));
  if constexpr (Code == floor) return std::floor(x);
  if constexpr (Code == ceil) return std::ceil(x);
  if constexpr (Code == round) return std::nearbyint(x);
  if constexpr (Code == add) return x + y;
  if constexpr (Code == subtract) return x - y;
  if constexpr (Code == multiply) return rounded(x * y);
  if constexpr (Code == divide) return x / y;
  if constexpr (Code == power) return std::pow(x, y);
  if constexpr (Code == least) return ((y < x) | (y != y)) ? y : x;
  if constexpr (Code == greatest) return ((y > x) | (y != y)) ? y : x;
}

template <op Code, class V>
LABELFUSE_INLINE auto compute(V x, [[maybe_unused]] V y) {
  using enum op;
  if constexpr (Code == equal) return convert<std::int64_t>(x == y) & 1;
  else if constexpr (Code == less) return convert<std::int64_t>(x < y) & 1;
  else if constexpr (Code == less_or_equal) return convert<std::int64_t>(x <= y) & 1;
  else if constexpr (Code == contains) return std::int64_t{x.find(y) != std::string_view::npos};
  else if constexpr (Code == to_float) return rounded(convert<float>(x));
  else if constexpr (Code == to_double) return convert<double>(x);
  else if constexpr (Code == to_int64) return truncate<std::int64_t>(x);
  else if constexpr (Code == to_int32) return truncate<std::int32_t>(x);
  else if constexpr (std::is_integral_v<lane_t<V>>) return compute_integer<Code>(x, y);
  else return compute_float<Code>(x, y);
}

// clang-format on
// NOLINTEND(*-cognitive-complexity, *-implicit-bool-conversion, *-redundant-expression)

// An integer that sorts as the number does, with one zero. NaNs lie beyond the infinities. No flag
// of the compiler or the processor changes how integers compare.
template <class V>
LABELFUSE_INLINE auto ordered(V number) {
  using bits = bits_t<lane_t<V>>;
  const auto size = reinterpret<bits>(magnitude(number));
  const auto sign = reinterpret<bits>(number) >> ((8 * sizeof(bits)) - 1);
  return (size ^ sign) - sign;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES
