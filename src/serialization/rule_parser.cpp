#include "serialization/rule_parser.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "data/convert.hpp"

namespace boxwood {
namespace {

using Kind = Token::Kind;

constexpr std::size_t max_column_count = 2'000'000;
constexpr std::array comparisons{Op::less, Op::less_equal, Op::greater, Op::greater_equal};

/// "12." or "12".
bool is_rule_number(const Token& token) {
  std::string_view digits = token.text;
  if (digits.ends_with('.')) digits.remove_suffix(1);
  return token.kind == Kind::bare && !digits.empty() &&
         digits.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Whether a line starts, after any number, with "if", "otherwise" or "else".
bool starts_rule(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t\u00A0.)0123456789"), line.size()));
  const std::size_t length = line.find_first_of(" \t\u00A0(");
  const std::string keyword = length == std::string_view::npos ? "" : to_lower_case(line.substr(0, length));
  return keyword == "if" || keyword == "otherwise" || keyword == "else";
}

/// Swaps the operands: `5 < x` is `x > 5`.
Op mirror_operator(Op op) { return comparisons.at((static_cast<std::size_t>(op) + 2) % comparisons.size()); }

class RuleParser {
 public:
  RuleParser(std::string_view text, const RuleLexer& lexer, bool allow_claims)
      : text_(text), lexer_(lexer), allow_claims_(allow_claims) {
    advance();
  }

  ParsedRules parse() && {
    while (parse_heading() || parse_declaration()) {
    }
    while (parsed_.has_otherwise && !accept_token("otherwise") && !accept_token("else")) {
      parsed_.rules.push_back(parse_rule());
      parsed_.has_otherwise = !allow_claims_ || token_.kind != Kind::end;
    }
    if (parsed_.has_otherwise) parse_prediction(parsed_.rules.emplace_back());
    while (accept_token("missing")) parse_missing_values();
    parse_trailer();
    return std::move(parsed_);
  }

 private:
  Token advance() { return std::exchange(token_, lexer_.read_token(offset_)); }

  bool accept_token(std::string_view keyword) {
    if (!token_.matches(keyword)) return false;
    advance();
    return true;
  }

  [[noreturn]] void fail_expected(const std::string& description, const std::string& hint = "") const {
    const std::string found = token_.kind == Kind::end ? "the text ends" : "found " + quote(token_.text);
    lexer_.fail(token_.offset, "expected " + description + ", but " + found + (hint.empty() ? "" : "; " + hint));
  }

  void expect_token(std::string_view keyword) {
    if (!accept_token(keyword)) fail_expected(quote(keyword));
  }

  Token parse_name(const std::string& description) {
    if (token_.kind != Kind::bare && token_.kind != Kind::quoted) fail_expected(description);
    if (token_.kind == Kind::bare && token_.text == "then") fail_expected(description);
    return advance();
  }

  [[nodiscard]] std::size_t find_line_end(std::size_t offset) const {
    return std::min(text_.find_first_of("\r\n", offset), text_.size());
  }

  /// Consumes one heading line of printed rules, if there is one.
  bool parse_heading() {
    const std::string_view rest = text_.substr(token_.offset);
    if (rest.starts_with("They are a list")) {
      parsed_.form = RuleForm::list;
    } else if (rest.starts_with("Rules for ")) {
      advance();
      advance();
      parsed_.target = token_.text;
      if (token_.kind == Kind::bare && token_.text.ends_with('.') && text_.substr(offset_, 1) != ",")
        parsed_.target->pop_back();
    } else {
      return false;
    }
    offset_ = find_line_end(token_.offset);
    advance();
    return true;
  }

  template <class ParseItem>
  void parse_braced_list(const ParseItem& parse_item) {
    expect_token("{");
    for (parse_item(); !accept_token("}"); parse_item()) {
      if (!accept_token(",")) fail_expected("',' or '}'", "a name with spaces or symbols goes in double quotes");
    }
  }

  bool parse_declaration() {
    if (accept_token("answers")) {
      expect_token("are");
      if (!token_.matches("numbers") && !token_.matches("classes")) fail_expected("'numbers' or 'classes'");
      parsed_.task = advance().matches("numbers") ? Task::regression : Task::classification;
    } else if (accept_token("columns")) {
      expect_token("by");
      expect_token("position");
      parse_column_positions();
    } else if (accept_token("one-hot")) {
      const Token token = parse_name("a feature");
      if (!groups_.insert(token.text).second) lexer_.fail(token.offset, quote(token.text) + " is declared twice");
      Feature& group = parsed_.one_hot_groups.emplace_back(Feature::category(token.text, {}));
      parse_braced_list([&] {
        add_level(group);
        group.indicators.push_back(accept_token("=") ? parse_name("a column").text : "");
      });
    } else if (accept_token("order")) {
      Feature& feature = parsed_.declared_features.emplace_back(Feature::category(parse_name("a feature").text, {}));
      feature.ordered = true;
      parse_braced_list([&] { add_level(feature); });
    } else if (accept_token("number")) {
      parsed_.declared_features.push_back(Feature::number(parse_name("a feature").text));
    } else if (accept_token("duration")) {
      Feature& feature = parsed_.declared_features.emplace_back(Feature::number(parse_name("a feature").text));
      feature.source_type = SourceType::duration;
    } else if (accept_token("column")) {
      std::string column = parse_name("a column").text;
      expect_token("is");
      if (token_.text.empty()) fail_expected("the name to show");
      parsed_.columns_by_display_name[parse_name("the name to show").text] = std::move(column);
    } else if (token_.matches("decision:")) {
      parsed_.decision_offset = advance().offset;
      parsed_.decision = parse_decision();
    } else {
      return false;
    }
    return true;
  }

  void add_level(Feature& feature) {
    const Token level = parse_name("a level");
    if (feature.levels.empty()) levels_.clear();
    if (!levels_.insert(level.text).second)
      lexer_.fail(level.offset, "the level " + quote(level.text) + " is listed twice");
    feature.levels.push_back(level.text);
  }

  void expect_tokens(std::initializer_list<std::string_view> keywords) {
    for (const std::string_view keyword : keywords) expect_token(keyword);
  }

  double parse_numeric_literal() {
    const std::optional<double> value = parse_number(token_.text);
    if (!value) fail_expected("a number");
    advance();
    return *value;
  }

  DecisionPolicy parse_decision() {
    const Token first = parse_name("a class, or 'bands'");
    if (first.matches("bands") && accept_token("{")) return parse_bands();
    DecisionPolicy flag{first.text};
    if (accept_token("or")) {
      expect_token("not");
      return flag;
    }
    expect_tokens({"when", "its", "score", ">="});
    flag.cuts = {parse_numeric_literal()};
    if (!accept_token("(")) return flag;
    expect_tokens({"flag", "rate"});
    flag.flag_rate = parse_numeric_literal();
    expect_token(")");
    return flag;
  }

  DecisionPolicy parse_bands() {
    DecisionPolicy decision{.bands = {parse_name("a band").text}};
    while (!accept_token("}")) {
      expect_token("<");
      decision.cuts.push_back(parse_numeric_literal());
      expect_token("<=");
      decision.bands.push_back(parse_name("a band").text);
    }
    expect_tokens({"of", "the"});
    if (accept_token("value")) return decision;
    expect_tokens({"score", "of"});
    decision.positive = parse_name("a class").text;
    return decision;
  }

  void parse_column_positions() {
    if (parsed_.columns_by_position) lexer_.fail(token_.offset, "the columns are declared twice");
    std::vector<std::string>& names = parsed_.columns_by_position.emplace();
    if (token_.matches("{")) return parse_braced_list([&] { names.push_back(parse_name("a column").text); });
    const double count = parse_number(token_.text).value_or(-1);
    if (!(count >= 0 && count <= max_column_count && count == std::floor(count)))
      fail_expected("the number of columns, at most " + format_count(max_column_count));
    while (static_cast<double>(names.size()) < count) names.push_back(make_positional_name(names.size()));
    advance();
  }

  ParsedRule parse_rule() {
    if (token_.kind == Kind::end) fail_expected("'otherwise'", "end with 'otherwise' and the default prediction");
    if (is_rule_number(token_)) {
      advance();
      accept_token(")");
    }
    if (!accept_token("if"))
      fail_expected("'if' or 'otherwise'", "a prediction with spaces or symbols goes in double quotes");
    ParsedRule rule;
    for (parse_condition(rule); accept_token("and");) parse_condition(rule);
    if (token_.matches("or"))
      lexer_.fail(token_.offset, "'or' can only be followed by 'missing'; write two rules instead");
    if (token_.matches(","))
      fail_expected("'and' or 'then'", "a number has no commas, and its decimal separator is a point");
    if (!accept_token("then")) fail_expected("'and' or 'then'");
    parse_prediction(rule);
    for (ParsedCondition& parsed : rule.conditions) parsed.feature = resolve_display_name(parsed.feature);
    return rule;
  }

  [[nodiscard]] Token resolve_display_name(Token feature) const {
    const auto match = parsed_.columns_by_display_name.find(feature.text);
    if (match != parsed_.columns_by_display_name.end()) feature.text = match->second;
    return feature;
  }

  /// The rest of "Missing values: a counts as 0, b counts as low; no prediction without c, d".
  void parse_missing_values() {
    const auto parse_policy_name = [&](const std::string& description) {
      Token token = parse_name(description);
      if (token.kind == Kind::bare && token.text.ends_with('.')) token.text.pop_back();
      return token;
    };
    expect_token("values:");
    do {
      std::size_t next_offset = offset_;
      if (token_.matches("no") && lexer_.read_token(next_offset).matches("prediction")) {
        expect_tokens({"no", "prediction", "without"});
        do {
          parsed_.required_features.push_back(resolve_display_name(parse_policy_name("a feature")));
        } while (accept_token(","));
      } else {
        Token feature = resolve_display_name(parse_name("a feature, or 'no prediction without'"));
        expect_tokens({"counts", "as"});
        parsed_.substitutes.emplace_back(std::move(feature), parse_policy_name("a value"));
      }
    } while (accept_token(",") || accept_token(";"));
  }

  void parse_prediction(ParsedRule& rule) {
    std::size_t lookahead_offset = offset_;
    const bool is_range = token_.matches("between") && parse_number(lexer_.read_token(lookahead_offset).text) &&
                          lexer_.read_token(lookahead_offset).matches("and");
    if (!allow_claims_ && (is_range || token_.matches("not")))
      fail_expected("the prediction", "'not' and 'between' are claims, for prove");
    rule.negated = accept_token("not");
    if (is_range) advance();
    rule.prediction = parse_name("the prediction");
    if (is_range && accept_token("and")) rule.range_end = parse_name("a number");
  }

  std::optional<Op> parse_comparison_operator() {
    const auto* found = std::ranges::find_if(comparisons, [&](Op op) { return token_.matches(get_op_name(op)); });
    if (found == comparisons.end()) return std::nullopt;
    advance();
    return *found;
  }

  /// Adds one condition, or the two of an interval.
  void parse_condition(ParsedRule& rule) {
    const bool is_parenthesized = accept_token("(");
    const std::size_t first = rule.conditions.size();
    Token lhs = parse_name("a condition");
    if (lhs.matches("true") && (token_.matches("then") || token_.matches("and"))) return;
    if (const std::optional<Op> op = parse_comparison_operator()) {
      Token rhs = parse_name("a number or a date");
      if (const std::optional<Op> next_op = parse_comparison_operator()) {
        rule.conditions.push_back({rhs, mirror_operator(*op), {std::move(lhs)}});
        rule.conditions.push_back({std::move(rhs), *next_op, {parse_name("a number or a date")}});
      } else if (lhs.kind == Kind::bare && parse_number(lhs.text) && !parse_number(rhs.text)) {
        rule.conditions.push_back({std::move(rhs), mirror_operator(*op), {std::move(lhs)}});
      } else {
        rule.conditions.push_back({std::move(lhs), *op, {std::move(rhs)}});
      }
    } else {
      rule.conditions.push_back(parse_membership_or_missing(std::move(lhs)));
    }
    if (accept_token("or")) {
      if (!accept_token("missing"))
        fail_expected("'missing' after 'or'", "for either of two conditions, write two rules");
      for (std::size_t index = first; index < rule.conditions.size(); ++index) rule.conditions[index].or_missing = true;
    }
    if (is_parenthesized) expect_token(")");
  }

  ParsedCondition parse_membership_or_missing(Token feature) {
    ParsedCondition condition{std::move(feature)};
    if (accept_token("is")) {
      condition.op = accept_token("not") ? Op::is_not_missing : Op::is_missing;
      if (!accept_token("missing")) fail_expected("'missing'", "to test for a value, use = or !=");
    } else if (token_.matches("=") || token_.matches("!=")) {
      condition.op = advance().matches("=") ? Op::in : Op::not_in;
      condition.values.push_back(parse_name("a value"));
    } else if (token_.matches("in") || token_.matches("not")) {
      condition.op = accept_token("not") ? Op::not_in : Op::in;
      expect_token("in");
      parse_braced_list([&] { condition.values.push_back(parse_name("a value")); });
    } else {
      fail_expected("one of < <= > >= = != in, not in, is missing",
                    "a name with spaces or symbols goes in double quotes");
    }
    return condition;
  }

  /// Skips the metrics that follow printed rules, but rejects a rule among them, which would be ignored.
  void parse_trailer() {
    const std::string unreachable_rule_message = "nothing after 'otherwise' can decide a row; move the rule above it";
    if (token_.kind == Kind::end) return;
    if (starts_rule(text_.substr(token_.offset, find_line_end(token_.offset) - token_.offset)))
      lexer_.fail(token_.offset, unreachable_rule_message);
    if (!token_.matches("size:")) fail_expected("the end", "a prediction with spaces or symbols goes in double quotes");
    const std::size_t last_then = to_lower_case(text_).rfind("then");
    for (std::size_t offset = offset_; last_then != std::string::npos && offset < last_then;
         offset = find_line_end(offset) + 1) {
      if (starts_rule(text_.substr(offset, find_line_end(offset) - offset)))
        lexer_.fail(offset, unreachable_rule_message);
    }
  }

  std::string_view text_;
  const RuleLexer& lexer_;
  bool allow_claims_;
  std::size_t offset_ = 0;
  Token token_;
  ParsedRules parsed_;
  std::set<std::string> groups_;
  std::set<std::string> levels_;  ///< of the latest declaration
};

}  // namespace

bool looks_like_rule_text(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text.remove_prefix(RuleLexer(text, "").skip_whitespace(0));
  if (text.starts_with('{')) return false;
  const std::string_view first_line = text.substr(0, text.find('\n'));
  if (text.starts_with("Rules for ") || first_line.find(" then ") != std::string_view::npos) return true;
  constexpr std::size_t max_line_count = 1000;
  for (std::size_t line = 0; line < max_line_count && !text.empty(); ++line) {
    const std::size_t length = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
    if (starts_rule(text.substr(0, length))) return true;
    text.remove_prefix(length);
  }
  return false;
}

ParsedRules parse_rule_text(std::string_view text, const RuleLexer& lexer, bool allow_claims) {
  return RuleParser(text, lexer, allow_claims).parse();
}

}  // namespace boxwood
