// Vectors, and the few operations on them that need an instruction by name. A vector of one lane is
// the plain number, so that all else is written once for both.

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES {

inline constexpr std::size_t vector_bytes = LABELFUSE_VECTOR_BYTES;

template <class T, std::size_t Bytes = vector_bytes>
inline constexpr std::size_t lanes_of = std::is_arithmetic_v<T> && Bytes > 0 ? Bytes / sizeof(T)
                                                                             : 1;

template <class T, std::size_t Lanes>
struct vector_of {
#if LABELFUSE_VECTOR_BYTES > 0
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));  // NOLINT(*-use-using)
#endif
};
template <class T>
struct vector_of<T, 1> {
  using type = T;
};
template <class T, std::size_t Lanes = lanes_of<T>>
using vec = typename vector_of<T, Lanes>::type;

template <class V>
inline constexpr bool is_vector = !std::is_arithmetic_v<V> && !std::is_class_v<V>;

template <class V>
auto first_lane(V all) {
  if constexpr (is_vector<V>) {
    return all[0];
  } else {
    return all;
  }
}
template <class V>
using lane_t = decltype(first_lane(std::declval<V>()));

// As many lanes of T as V has.
template <class T, class V>
using like = vec<T, sizeof(V) / sizeof(lane_t<V>)>;  // NOLINT(*-sizeof-expression)

template <class V, class T>
LABELFUSE_INLINE V load(const T* from) {
  if constexpr (is_vector<V>) {
    V all;
    std::memcpy(&all, from, sizeof all);
    return all;
  } else {
    return *from;
  }
}

template <class T, class V>
LABELFUSE_INLINE void store(T* to, V all) {
  if constexpr (is_vector<V>) {
    std::memcpy(to, &all, sizeof all);
  } else {
    *to = all;
  }
}

// The item in every lane. To subtract zero keeps the sign of a zero.
template <class V, class T>
LABELFUSE_INLINE V splat(T item) {
  if constexpr (is_vector<V>) {
    return static_cast<lane_t<V>>(item) - V{};
  } else {
    return static_cast<V>(item);
  }
}

template <class T, class V>
LABELFUSE_INLINE like<T, V> convert(V all) {
#if LABELFUSE_VECTOR_BYTES > 0
  if constexpr (is_vector<V>)
    return __builtin_convertvector(all, like<T, V>);
  else
#endif
    return static_cast<T>(all);
}

template <class T, class V>
LABELFUSE_INLINE like<T, V> reinterpret(V all) {
  return __builtin_bit_cast(like<T, V>, all);
}

// Keeps the compiler from fusing a product with a later addition, which would round once where the
// model rounds twice, and only in some places. It also keeps g++ 12 from dropping a conversion to
// floats and back.
template <class V>
LABELFUSE_INLINE V rounded(V product) {
#if LABELFUSE_VECTOR_BYTES > 0 && defined(LABELFUSE_NEON)
  __asm__("" : "+w"(product));
#elif LABELFUSE_VECTOR_BYTES > 0
  if constexpr (is_vector<V> && sizeof(V) < 16) {
    __asm__("" : "+m"(product));
  } else {
    __asm__("" : "+x"(product));
  }
#elif defined(__GNUC__)
  __asm__("" : "+m"(product));
#endif
  return product;
}

// a * b + c, which every lane and every width of one instruction set rounds alike.
template <class V>
LABELFUSE_INLINE V multiply_add(V a, V b, V c) {
  return rounded(a * b) + c;
}
template <class V>
LABELFUSE_INLINE V root(V x) {
  if constexpr (is_vector<V>) {
    for (std::size_t lane = 0; lane < sizeof(V) / sizeof(x[0]); ++lane)
      x[lane] = std::sqrt(x[lane]);
    return x;
  } else {
    return std::sqrt(x);
  }
}

// clang-format off
#if LABELFUSE_VECTOR_BYTES > 16 || (LABELFUSE_VECTOR_BYTES > 0 && defined(LABELFUSE_NEON))
LABELFUSE_INLINE float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
LABELFUSE_INLINE double multiply_add(double a, double b, double c) { return __builtin_fma(a, b, c); }
#endif
#define LABELFUSE_FUSED(T, lanes, expression) \
  LABELFUSE_INLINE vec<T, lanes> multiply_add(vec<T, lanes> a, vec<T, lanes> b, vec<T, lanes> c) { return expression; }
#if LABELFUSE_VECTOR_BYTES > 0 && defined(LABELFUSE_NEON)
LABELFUSE_FUSED(float, 4, vfmaq_f32(c, a, b))
LABELFUSE_FUSED(double, 2, vfmaq_f64(c, a, b))
LABELFUSE_INLINE vec<float> root(vec<float> x) { return vsqrtq_f32(x); }
#elif LABELFUSE_VECTOR_BYTES == 16
LABELFUSE_INLINE vec<float> root(vec<float> x) { return _mm_sqrt_ps(x); }
#elif LABELFUSE_VECTOR_BYTES > 16
LABELFUSE_FUSED(float, 4, _mm_fmadd_ps(a, b, c))
LABELFUSE_FUSED(double, 2, _mm_fmadd_pd(a, b, c))
#endif

// `permute` reads each lane from a table of `permuted_vectors` vectors, by its lowest bits.
#if LABELFUSE_VECTOR_BYTES == 32
LABELFUSE_FUSED(float, 8, _mm256_fmadd_ps(a, b, c))
LABELFUSE_FUSED(double, 4, _mm256_fmadd_pd(a, b, c))
LABELFUSE_INLINE vec<float> root(vec<float> x) { return _mm256_sqrt_ps(x); }
template <class T> inline constexpr std::size_t permuted_vectors = sizeof(T) == 4 ? 1 : 0;
LABELFUSE_INLINE vec<std::int32_t> permute(const vec<std::int32_t>* table, vec<std::int32_t> at) {
  return vec<std::int32_t>(_mm256_permutevar8x32_epi32(__m256i(table[0]), __m256i(at)));
}
LABELFUSE_INLINE void widen(const std::uint8_t* bytes, vec<std::int32_t>& to) {
  to = vec<std::int32_t>(_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)));
}
#elif LABELFUSE_VECTOR_BYTES == 64
// The forms with a mask, because g++ 12 warns of the others' undefined lanes.
LABELFUSE_FUSED(float, 16, _mm512_fmadd_ps(a, b, c))
LABELFUSE_FUSED(double, 8, _mm512_fmadd_pd(a, b, c))
LABELFUSE_INLINE vec<float> root(vec<float> x) { return _mm512_maskz_sqrt_ps(__mmask16(0xFFFF), x); }
template <class T> inline constexpr std::size_t permuted_vectors = 2;
LABELFUSE_INLINE vec<std::int32_t> permute(const vec<std::int32_t>* table, vec<std::int32_t> at) {
  return vec<std::int32_t>(_mm512_permutex2var_epi32(__m512i(table[0]), __m512i(at), __m512i(table[1])));
}
LABELFUSE_INLINE vec<std::int64_t> permute(const vec<std::int64_t>* table, vec<std::int64_t> at) {
  return vec<std::int64_t>(_mm512_permutex2var_epi64(__m512i(table[0]), __m512i(at), __m512i(table[1])));
}
LABELFUSE_INLINE void widen(const std::uint8_t* bytes, vec<std::int32_t>& to) {
  to = vec<std::int32_t>(_mm512_maskz_cvtepu8_epi32(0xFFFF, __m128i(load<vec<std::uint8_t, 16>>(bytes))));
}
LABELFUSE_INLINE void widen(const std::uint8_t* bytes, vec<std::int64_t>& to) {
  to = vec<std::int64_t>(_mm512_maskz_cvtepu8_epi64(0xFF, _mm_loadu_si64(bytes)));
}
#else
template <class T> inline constexpr std::size_t permuted_vectors = 0;
#endif
#undef LABELFUSE_FUSED
// clang-format on

// Covers `count` adjacent items with calls of visit<V, N>(first), each for N vectors V. The last
// may overlap the one before it, so a result must not depend on what is already in its place.
template <class T, std::size_t Most = 1, std::size_t Bytes = vector_bytes, class Visit>
LABELFUSE_INLINE void in_vectors(std::size_t count, const Visit& visit) {
  constexpr std::size_t lanes = lanes_of<T, Bytes>;
  if constexpr (lanes > 1) {
    if (count < lanes) return in_vectors<T, 1, (Bytes > 16 ? 16 : 0)>(count, visit);
  }
  std::size_t done = 0;
  if constexpr (Most > 1) {
    for (; done + (Most * lanes) <= count; done += Most * lanes)
      visit.template operator()<vec<T, lanes>, Most>(done);
  }
  for (; done < count; done += lanes)
    visit.template operator()<vec<T, lanes>, 1>(done + lanes <= count ? done : count - lanes);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES
