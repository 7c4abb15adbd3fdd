// Each macro turns on one mistake, which must not compile.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/generated.hpp"
#include "labelfuse/labelfuse.hpp"

namespace {

using labelfuse::make_static_encoder;

constexpr auto codes = make_static_encoder<std::string_view, int>({{"a", 0}, {"b", 1}}, -1);
static_assert(codes("b") == 1);

#if defined(REPEATED_KEY)
constexpr auto wrong = make_static_encoder<int, int>({{1, 0}, {1, 1}}, -1);
#elif defined(MIDDLE_TYPE)
constexpr auto wrong = labelfuse::compose(codes, codes);
#elif defined(FUNCTION_TYPE)
constexpr auto wrong = labelfuse::compose(codes, [](std::string_view text) { return text.size(); });
#elif defined(NO_TRAITS)
struct point {};
using wrong = labelfuse::encoder<point, int>;
#elif defined(CODE_RANGE)
constexpr auto wrong = labelfuse::make_static_ordinal_encoder<int, char>({1, 2}, {.base = 300});
#elif defined(DANGLING_RANGE)
const labelfuse::encoder<std::wstring_view, int> wrong(std::vector<std::wstring>{L"a"}, {1}, -1);
#elif defined(DANGLING_FIELD)
const labelfuse::encoder<std::pair<std::string_view, int>, int> wrong({{{std::string("a"), 1}, 2}},
                                                                      -1);
#elif defined(FUTURE_FORMAT)
labelfuse::generated<3> wrong;
#elif defined(EDITED_HEADER)
constexpr std::int64_t column[] = {5, {}};
constexpr std::uint32_t slots[9] = {};
using format = labelfuse::generated<1>;
constexpr auto wrong = format::table<std::int64_t, std::int64_t, 1>(
    format::column(column), format::column(column), 0, format::column(slots));
#endif

}  // namespace
