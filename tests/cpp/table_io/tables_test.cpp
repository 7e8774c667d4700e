#include <doctest/doctest.h>

#include <cmath>
#include <string>
#include <vector>

#include "base/dates.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/conform.hpp"
#include "boxwood/data/one_hot.hpp"
#include "boxwood/table_io/table_reader.hpp"
#include "table_io/csv/csv_writer.hpp"
#include "table_io/csv/fast_number.hpp"

using namespace boxwood;
using Strings = std::vector<std::string>;

namespace {

Table parse_test_table(const std::string& text, const ReadOptions& options = {}) {
  return parse_table(text, "the text", options, {}, RunContext(1)).table;
}

Strings format_column(const Table& table, std::size_t position) {
  Strings texts;
  const Feature& feature = table.features[position];
  for (const double value : table.columns[position].values()) {
    if (std::isnan(value)) {
      texts.emplace_back();
    } else {
      texts.push_back(feature.is_nominal() ? feature.levels.at(static_cast<std::size_t>(value))
                                           : format_round_trip(value));
    }
  }
  return texts;
}

Strings conform_first_column(const std::string& text, const Feature& expected, const ReadOptions& options = {}) {
  return format_column(conform(parse_test_table(text, options), {.features = {expected}}), 0);
}

std::string repeat_rows(const std::string& rows) {
  std::string text;
  for (int count = 0; count < 12; ++count) text += rows;
  return text;
}

Strings check_and_list_groups(const std::string& text, const OneHotOptions& options = {}) {
  const Table table = parse_test_table(text);
  const Table grouped = group_one_hot(table, options, RunContext(1));
  const Table restored = conform(grouped, {.features = table.features});
  for (std::size_t index = 0; index < table.features.size(); ++index)
    CHECK(format_column(restored, index) == format_column(table, index));
  const Table regrouped = conform(table, {.features = grouped.features});
  for (std::size_t index = 0; index < grouped.features.size(); ++index)
    CHECK(format_column(regrouped, index) == format_column(grouped, index));
  return get_feature_names(grouped.features);
}

}  // namespace

TEST_CASE("formatted dates round-trip through parse_iso_date") {
  CHECK(format_date(951'782'400) == "2000-02-29");
  CHECK(format_date(-0.25) == "1969-12-31T23:59:59.75");
  CHECK(parse_iso_date("2001-09-09 03:46:40+02:00") == 1e9);
  CHECK(!parse_iso_date("1900-02-29"));
  CHECK(!parse_iso_date("2020-01-01T25:00"));
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const double seconds = (random.next_uniform() - 0.5) * std::pow(10.0, (trial % 16) - 4);
    REQUIRE(parse_iso_date(format_date(seconds)) == seconds);
  }
}

TEST_CASE("the fast number parser matches parse_number") {
  Random random(2);
  int accepted_count = 0;
  for (int trial = 0; trial < 60'000; ++trial) {
    const double value = (random.next_uniform() - 0.5) * std::pow(10.0, (trial % 14) - 4);
    std::string literal = trial % 3 == 0 ? format_round_trip(value) : format_fixed(value, trial % 23);
    if (trial % 5 == 0) literal[random.next_index(literal.size())] = static_cast<char>(random.next_index(256));
    const tables::PaddedBuffer text = tables::PaddedBuffer::from_string(literal);
    if (double actual = 0; tables::parse_fast_number(text.bytes, '.', actual)) {
      if (actual != parse_number(literal)) FAIL(literal);
      ++accepted_count;
    }
  }
  CHECK(accepted_count > 20'000);
}

TEST_CASE("the branchless short number parser matches the fast number parser") {
  const std::string alphabet = "0019--..,,e +\"\xC3";
  Random random(3);
  int accepted_count = 0;
  for (int trial = 0; trial < 60'000; ++trial) {
    std::string literal(1 + random.next_index(10), ' ');
    for (char& character : literal)
      character = alphabet[random.next_index(random.next_index(3) == 0 ? alphabet.size() : 4)];
    const char decimal_separator = trial % 2 == 0 ? '.' : ',';
    const std::string lines = literal + "\n12.5\n67";
    const tables::PaddedBuffer text = tables::PaddedBuffer::from_string(lines);
    double expected = 0;
    const bool is_short = literal.size() <= 8 &&
                          tables::parse_fast_number(text.bytes.substr(0, literal.size()), decimal_separator, expected);
    const tables::ShortNumber number(tables::load_word(lines.c_str()), literal.size(), decimal_separator);
    if (is_short != (number.error_bits == 0) ||
        (is_short && format_round_trip(number.value) != format_round_trip(expected)))
      FAIL(literal);
    accepted_count += is_short ? 1 : 0;
  }
  CHECK(accepted_count > 10'000);
  CHECK(std::isnan(tables::ShortNumber('-', 0, '.').value));
}

TEST_CASE("parse_table preserves the values and levels of long columns") {
  Random random(4);
  std::string text = "number,word\n";
  Strings numbers;
  Strings words;
  for (int row = 0; row < 5000; ++row) {
    const double scale = std::pow(10.0, static_cast<double>(random.next_index(6)));
    const double value = std::round((random.next_uniform() - 0.5) * scale * scale) / scale;
    numbers.push_back(row % 7 == 3 ? "" : format_round_trip(value));
    words.push_back(std::string(10 + random.next_index(8), 'w') + std::to_string(random.next_index(150)));
    text += numbers.back() + "," + words.back() + "\n";
  }
  const Table table = parse_test_table(text);
  CHECK(format_column(table, 0) == numbers);
  CHECK(format_column(table, 1) == words);
}

TEST_CASE("escaped CSV fields round-trip through parse_table") {
  const Strings levels{"a,b", "say \"hi\"", "two\nlines", "plain"};
  std::string text = "name,n\n";
  for (const std::string& level : levels) text += format_csv_field(level) + ",1\n";
  CHECK(format_column(parse_test_table(text), 0) == levels);
}

TEST_CASE("parse_table either parses corrupted input or throws an Error") {
  const Strings seeds{"t\n\nid,a b,c\n1,\"x,\"\"y\",2020-01-02 03:04\n2,NA,3/4/21\nTotal,,\n\nnote\n",
                      "1,5;(2);7%\r\n1.234,5;-3e2;\r\n;;\r\n", " a  b\n 1 \"2\"\n",
                      "@relation r\n@attribute a {x,'y z'}\n@attribute b real\n@data\n'y z',1\n{0 x,1 2},{1}\n"};
  const std::string alphabet = "\"',; \t\r\n.-e0{}%#\xC2\xA0";
  const Schema schema{.features = {Feature::number("a"), Feature::category("b", {"NA"})}};
  const RunContext context(1);
  Random random(3);
  int accepted_count = 0;
  for (std::size_t trial = 0; trial < 1500; ++trial) {
    std::string text = seeds[trial % seeds.size()];
    for (std::size_t edit = 0; edit < trial % 5; ++edit) {
      text.replace(random.next_index(text.size() + 1), random.next_index(4), random.next_index(2),
                   alphabet[random.next_index(alphabet.size())]);
    }
    try {
      const Table table = parse_table(text, "it", {}, {.expected = trial % 3 == 0 ? &schema : nullptr}, context).table;
      for (std::size_t index = 0; index < table.features.size(); ++index)
        REQUIRE(format_column(table, index).size() == table.row_count);
      ++accepted_count;
    } catch (const Error& error) {
      REQUIRE(std::string(error.what()).size() > 10);
    }
  }
  CHECK(accepted_count > 100);
}

TEST_CASE("conform converts a column to the expected feature kind") {
  const ReadOptions as_text{.categorical = {"a"}};
  CHECK(conform_first_column("a\n7\n2\n3\n", Feature::category("a", {"2.0", "007"})) == Strings{"007", "2.0", "3"});
  CHECK(conform_first_column("a\n007\n2.0\n", Feature::category("a", {"2", "7"}), as_text) == Strings{"007", "2"});
  CHECK(conform_first_column("a\ntrue\nfalse\n", Feature::category("a", {"False", "True"})) ==
        Strings{"True", "False"});
  CHECK(conform_first_column("a\n007\n1e1\n", Feature::number("a"), as_text) == Strings{"7", "10"});
  CHECK(conform_first_column("a\nYes\nno\n", Feature::boolean("a")) == Strings{"true", "false"});
  CHECK(conform_first_column("a\n1970-01-02\n", Feature::date("a"), as_text) == Strings{"86400"});
  CHECK(conform_first_column("a,b\n,1\n", Feature::date("a")) == Strings{""});
  CHECK_THROWS_WITH_AS(conform_first_column("a\n1\nx\n", Feature::number("a"), as_text),
                       doctest::Contains("'x' in row 2"), InputError);
  CHECK_THROWS_WITH_AS(conform_first_column("a\n1\n2\n", Feature::boolean("a")), doctest::Contains("'2' in row 2"),
                       InputError);
  CHECK_THROWS_AS(conform_first_column("a\n44259\n", Feature::date("a")), InputError);
}

TEST_CASE("group_one_hot detects groups by name and validates them on the data") {
  CHECK(check_and_list_groups("age,eye_colour_dark_red,eye_colour_blue,eye_colour_nan\n3,1,0,0\n4,0,1,0\n5,,,\n") ==
        Strings{"age", "eye_colour"});
  CHECK(check_and_list_groups("job_a,job_type_x,job_b,job_type_y\n1,1,0,0\n0,1,1,0\n0,0,1,1\n") ==
        Strings{"job", "job_type"});
  CHECK(check_and_list_groups("job_a,job_b,age,job_new\n1,0,5,1\n0,1,6,1\n0,1,7,0\n") ==
        Strings{"job", "age", "job_new"});
  const std::string first_dropped = repeat_rows("true,false\nfalse,true\nfalse,false\n");
  CHECK(check_and_list_groups("c_b,c_c\n" + first_dropped) == Strings{"c"});
  CHECK(check_and_list_groups("c_b,c_c\n" + first_dropped, {.find = false}) == Strings{"c_b", "c_c"});
  CHECK(check_and_list_groups("is_male,is_pregnant\n" + first_dropped) == Strings{"is_male", "is_pregnant"});
  CHECK(check_and_list_groups("sign_a,sign_b\n1,0\n0,1\n" + repeat_rows("0,0\n")) == Strings{"sign_a", "sign_b"});
  CHECK(check_and_list_groups("c_b,c_c\n1,1\n" + repeat_rows("1,0\n0,1\n")) == Strings{"c_b", "c_c"});
  CHECK(check_and_list_groups("red,n,blue\n1,5,0\n0,6,0\n", {.groups = {{"colour", {"red", "blue"}}}}) ==
        Strings{"colour", "n"});
  CHECK_THROWS_AS(check_and_list_groups("c_a,c_b\n1,1\n", {.groups = {{"c"}}}), InputError);
}

TEST_CASE("conform reads a one-hot group from indicator columns or from the original category") {
  const Feature group = group_one_hot(parse_test_table("c_a,c_b\n1,0\n0,1\n"), {}, RunContext(1)).features.at(0);
  CHECK(group.levels == Strings{"a", "b"});
  CHECK(conform_first_column("c_b,c_a\n1,0\n0,0\n,1\n,0\n", group) == Strings{"b", "(other)", "a", ""});
  CHECK(conform_first_column("c\nb\na\n", group) == Strings{"b", "a"});
  CHECK_THROWS_WITH_AS(conform_first_column("c_a,c_b\n1,0\n1,1\n", group),
                       doctest::Contains("row 2 of the text sets both"), InputError);
  CHECK_THROWS_WITH_AS(conform_first_column("1,0\n", group), doctest::Contains("matched by name"), InputError);

  const Table unnamed = parse_test_table("1,5,0\n0,6,1\n");
  const Table grouped = group_one_hot(unnamed, {.groups = {{"c", {"x0", "x2"}}}}, RunContext(1));
  CHECK(format_column(conform(parse_test_table("p,q,r\n0,7,1\n"), {.features = grouped.features, .named = false}), 0) ==
        Strings{"x2"});
  CHECK(format_column(conform(grouped, {.features = unnamed.features, .named = false}), 2) == Strings{"0", "1"});
}
