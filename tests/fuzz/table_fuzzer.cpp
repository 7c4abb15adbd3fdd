// Any bytes as a table. The first byte chooses the options.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "labelfuse/proto/node.hpp"
#include "table_reader.hpp"
#include "text_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace labelfuse;
  using enum data_type;
  if (size == 0) return 0;
  const unsigned choice = data[0];
  constexpr std::array types{string, int64, float32, float64};
  const cli::table_format format{
      .word_list = choice % 8 == 0,
      .no_header = choice % 8 == 1,
      .key_column = choice % 8 >= 5 ? "key" : "",
      .value_column = choice % 2 == 1 ? "2" : "",
      .key_type = types[choice / 8 % 4],
      .value_type = types[choice / 32 % 4],
      .repeats = choice % 8 == 7 ? on_repeat::keep_last : on_repeat::reject};
  try {
    const std::string text =
        cli::decode_text(std::string(data + 1, data + size), choice < 128 ? "UTF-8" : "bytes");
    static_cast<void>(make_model(read_table_file(text, format).table));
  } catch (const error&) {
    return 0;
  }
  return 0;
}
