#include "table_reader.hpp"

#include "support/expect.hpp"
#include "text_file.hpp"

namespace table_reader_test {
namespace {

using namespace support;
using labelfuse::errc;
using labelfuse::cli::table_format;

// "key=value key=value"
std::string entries(const std::string& bytes, const table_format& format,
                    const std::string& encoding = "UTF-8") {
  const auto read = read_table_file(labelfuse::cli::decode_text(bytes, encoding), format);
  const auto& table = labelfuse::detail::table_of(read.table);
  std::string all;
  for (std::size_t row = 0; row < table.size(); ++row) {
    all += labelfuse::detail::concat(
        {row == 0 ? "" : " ", table.keys().text_at(row), "=", table.outcomes().text_at(row)});
  }
  return all;
}

table_format rates() {
  return {.key_column = "Código", .value_column = "tax rate", .value_type = data_type::float32};
}

TEST_CASE("a CSV file as people save it gives the clean table") {
  for (const std::string text :
       {"Código,tax rate\nNA,0.5\n02134,2\n", "\uFEFFCódigo,tax rate\r\nNA,0.5\r\n02134,2",
        "Código,tax rate\rNA,0.5\r02134,2\r", "Código;tax rate\nNA;0,5\n02134;2,000\n",
        "Código\ttax rate\nNA\t0,5\n02134\t 2 \n",
        "\"Código\",\"tax rate\"\n\"NA\",\"0,5\"\n\"02134\",\"+2\"\n",
        "\n\nCódigo,tax rate\n\nNA,0.5\n,\n  \n02134,2\n\n",
        "Rates, by code; 2026\n\nCódigo,tax rate\nNA,0.5\n02134,2\n",
        "Código,\nCódigo,tax rate\nNA,0.5\n02134,2\n",
        "sep=;\nCódigo;tax rate;\nNA;0,5;\n02134;2\n", " CÓDIGO , Tax_Rate\nNA,0.5\n02134,2\n",
        ",tax rate,note,Código\n0,0.5,\"a,\nb\",NA\n1,2,,02134\n2,2,again,02134\n"}) {
    CAPTURE(text);
    CHECK(entries(text, rates()) == "NA=0.5 02134=2");
  }
  CHECK(entries("C\xF3"
                "digo,tax rate\n\x80,1\n",
                rates(), "windows-1252") == "€=1");
  CHECK(entries(std::string("\xFF\xFE"
                            "a\0\n\0b\0",
                            8),
                {.word_list = true}, "UTF-16") == "a=0 b=1");
}

TEST_CASE("keys are exactly as written, and values default to row numbers") {
  CHECK(entries("Title\nk;v\n a ;1,5\n\"x;\"\"\n\";2,5\n;3\n", {.has_header = true, .base = 1}) ==
        " a =1 x;\"\n=2 =3");
  CHECK(entries("Rates, 2024\nk;v\na;1,5\nb;2,5\n",
                {.value_column = "2", .value_type = data_type::float32}) == "a=1.5 b=2.5");
  CHECK(entries("k\tv\na\t1,125\n",
                {.value_column = "v", .decimal_mark = "comma", .value_type = data_type::float32}) ==
        "a=1.125");
  CHECK(entries("k\n\"\"\n\nb\n", {.has_header = true}) == "=0 b=1");
  CHECK(entries("1,x\n2.0,y\n", {.no_header = true,
                                 .value_column = "2",
                                 .key_type = data_type::int64,
                                 .value_type = data_type::string}) == "1=x 2=y");
  CHECK(entries("NA\r\n \"a,b\" \r\n\r\n#\r\n\r\n", {.word_list = true}) ==
        "NA=0  \"a,b\" =1 =2 #=3");
  CHECK(entries("a\nb\na\n", {.word_list = true, .repeats = labelfuse::on_repeat::keep_last}) ==
        "a=2 b=1");
  CHECK(entries("\xFF\n", {.word_list = true}, "bytes") == "\xFF=0");
}

TEST_CASE("the first row is the header only if something shows it") {
  for (const std::string text :
       {"red\ngreen\n", "a,1\nb,2\n", "10115\n20095\n", "a,x\nb,y\n", "a,NA\nb,2\n"})
    expect_error(errc::invalid_argument, "--no-header", [&] { entries(text, {}); });
  for (const std::string text : {"Key\na\nb\n", "word,count\na,7\nb,9\n"})
    CHECK(entries(text, {}) == "a=0 b=1");
  CHECK(entries("word,2024\na,7\n", {.has_header = true}) == "a=0");
  expect_error(errc::invalid_argument, "--value", [] { entries("key,value\na,7\n", {}); });
}

TEST_CASE("a last row of totals is no entry") {
  table_format format{.key_column = "k", .value_column = "v", .value_type = data_type::float64};
  for (const std::string text :
       {"k,v\na,1\nb,2\nTotal,3\n", "k;v\na;0,1\nb;0,2\n GRAND TOTAL: ;0,3\n;\n\n",
        "k,v\na,0.33\nb,0.66\nsum,1.00\n", "k,v\na,5\nb,-5\nTotal,0\n",
        "n,k,v\nx,a,1\ny,b,4\nTotal,,5\n", "k,v,n\na,1,$900\nb,1,$200\nTotal,7,\"$1,100\"\n"})
    expect_error(errc::invalid_argument, "line 4: the row", [&] { entries(text, format); });
  expect_error(errc::invalid_argument, R"("Total" is the sum of those above)",
               [] { entries("word,count\na,7\nb,9\nTotal,16\n", {}); });

  CHECK(entries("k,v\na,1\nb,2\nTotal,4\n", format) == "a=1 b=2 Total=4");
  CHECK(entries("k,v\na,0.1\nb,0.2\nTotal,0.4\n", format) == "a=0.1 b=0.2 Total=0.4");
  CHECK(entries("k,v\na,1\nTotal,1\nc,2\n", format) == "a=1 Total=1 c=2");
  CHECK(entries("k,v\na,0\nTotal,0\n", format) == "a=0 Total=0");
  CHECK(entries("k,v\nn,0\nmax,1\nmin,2\nsum,3\n", format) == "n=0 max=1 min=2 sum=3");
  CHECK(entries("key,value\na,1\nb,2\nTotal,3\n", {.value_column = "value"}) == "a=1 b=2 Total=3");
  format.exact = true;
  CHECK(entries("k,v\na,1\nb,2\nTotal,3\n", format) == "a=1 b=2 Total=3");
}

TEST_CASE("a string with stray spaces gets a notice") {
  const auto notices = [](std::string_view text, const table_format& format) {
    return read_table_file(text, format).notices;
  };
  const table_format columns{
      .key_column = "k", .value_column = "v", .value_type = data_type::string};
  CHECK(notices("k,v\na b,c\n", columns).empty());
  CHECK(notices("k,v\na,b\nc ,d\n e,f\n", columns).at(0).starts_with(R"(line 3: "c " is)"));
  CHECK(notices("k,v\na, b\n", columns).at(0).starts_with(R"(line 2: " b" is)"));
  CHECK(notices("a\n\nb\n", {.word_list = true}).at(0).starts_with(R"(line 2: "" is)"));
}

TEST_CASE("what is wrong or ambiguous is named with its line") {
  const auto fails = [](const std::string& text, std::string_view cause,
                        const table_format& format = rates()) {
    expect_error(errc::invalid_argument, cause, [&] { entries(text, format); });
  };
  const std::string header = "Código,tax rate\n";
  fails(header + "\"a\nb\",1\n\nc,2\n\"a\nb\",3\n",
        R"(line 6: the key "a\x0ab" is repeated with the value 3, but line 2 gives it 1)");
  fails(header + "a,1\nb,12abc\n", R"(line 3: "12abc" is not a number)");
  fails(header + "a,1e40\n", "line 2: \"1e40\" is not a number that fits float");
  fails(header + "a,\n", "line 2: \"\" is not a number");
  fails(header + "a,1\nb\n", "line 3: the row has 1 cell");
  fails(header + "a,1,5\n", "line 2: the row has 3 cells");
  fails(header + "a,1\n\xE9,2\n", "line 3: the text is not valid UTF-8");
  fails(header + "a,1\n\"b,2\nc,3\n", "line 3: a quote is never closed");
  fails(header + "a\"b,1\n", "line 2: a quote is out of place");
  fails(header + "a,\"1,234\"\n", "line 2: the comma in a number could mark decimals or thousands");
  fails(header + "a,1\n" + header, "line 3: the header is repeated");
  fails("Código;tax rate\na;1.234\nb;1,5\n",
        "line 3: a number has a comma, but one on line 2 has a point");
  fails("a,b\n1,2\n", R"(line 1: there is no column "Código"; choose from "a", "b")");
  fails("código,CÓDIGO,tax rate\n1,2,3\n", "both named");
  fails(header, "no rows");
  fails("k,v\na,1,5\nb,2,5\n", "line 1: the row is shorter than those below it",
        {.key_column = "1"});
  fails("Código;tax rate\na;1.234\nb;12\n", "line 2: the point in a number could mark");
  fails(header + "\uFEFF" + header, "line 2: another file starts here");
  fails("a;1,5\nb;2,5\n", "could separate the columns", {.no_header = true});
  fails("Words\n\nword\na\n", "could be a title", {});
  fails("a\nb\n", "do not fit", {.word_list = true, .value_type = data_type::int16, .base = 32767});
}

}  // namespace
}  // namespace table_reader_test
