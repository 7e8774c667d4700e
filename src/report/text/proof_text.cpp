#include "boxwood/report/text/proof_text.hpp"

#include <vector>

#include "base/text.hpp"
#include "boxwood/report/html/report.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "report/html/page.hpp"
#include "report/text/claim_text.hpp"

namespace boxwood {
namespace {

/// A line with the model and the scope, then one line per assumption.
std::vector<std::string> format_proof_heading(const Proof& proof) {
  std::vector<std::string> lines{"Claims about " + proof.model + ", on " + proof.scope.format_description() + "."};
  std::vector<std::string> groups;
  for (const Feature& feature : proof.schema.features) {
    if (!feature.indicators.empty()) groups.push_back(format_name(feature.get_display_name()));
  }
  if (!groups.empty()) lines.push_back("One-hot groups, in which no input sets two columns: " + join(groups) + ".");
  if (proof.decision) lines.push_back(format_decision(*proof.decision));
  return lines;
}

std::string format_status_counts(const Proof& proof) {
  return format_count(proof.count_status(ProofStatus::proved)) + " proved, " +
         format_count(proof.count_status(ProofStatus::refuted)) + " refuted, " +
         format_count(proof.count_status(ProofStatus::unknown)) + " unknown.";
}

std::string format_proof_status(const ClaimResult& verdict) {
  const std::string qualifier = verdict.is_standalone ? "" : " behind the earlier rules";
  if (verdict.status == ProofStatus::unknown) return "Unknown" + qualifier;
  if (verdict.status == ProofStatus::refuted) return "Refuted" + qualifier;
  return "Proved" + (verdict.is_standalone ? " alone" : qualifier);
}

std::string format_verdict(const Proof& proof, const ClaimResult& verdict) {
  if (verdict.status == ProofStatus::unknown)
    return format_proof_status(verdict) + ": neither proved nor refuted before the timeout.";
  if (verdict.status == ProofStatus::proved)
    return format_proof_status(verdict) + (verdict.is_vacuous ? ", but vacuously: no input reaches it." : ".");
  const double value = verdict.counterexample->value;
  std::string model_output =
      verdict.claim.kind == Claim::Kind::between
          ? format_round_trip(value)
          : format_scored_prediction(value, proof.schema.outcome, verdict.counterexample->score, proof.decision);
  if (verdict.claim.kind == Claim::Kind::between && !verdict.claim.accepts(round_to_digits(value, 6)))
    model_output = format_round_trip(round_to_digits(value, 6));
  return format_proof_status(verdict) + ". The model gives " + model_output + " for:";
}

std::string format_consequent(const Proof& proof, const Claim& claim) {
  const bool is_score = claim.kind == Claim::Kind::between && proof.scoring_outcome.task == Task::classification;
  if (!is_score) return format_claim(claim, proof.schema.outcome);
  return "a probability of " + format_short_prediction(claim.prediction, proof.scoring_outcome) + " " +
         format_claim(Claim::range(std::max(claim.low, 0.0), std::min(claim.high, 1.0)), proof.scoring_outcome);
}

std::vector<std::string> format_row_values(const Table& row) {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < row.features.size(); ++index) {
    const double value = row.columns[index][0];
    parts.push_back(format_name(row.features[index].get_display_name()) + (std::isnan(value) ? " is " : " = ") +
                    format_feature_value(row.features[index], value) + (index + 1 < row.features.size() ? "," : ""));
  }
  return parts;
}

std::string format_tightening(const Proof& proof, const ClaimResult& verdict) {
  if (!proof.tightening || verdict.status == ProofStatus::proved) return "";
  if (!verdict.tightened) return "It cannot be tightened: the data has no row on which it holds.";
  const std::string qualifier = verdict.is_standalone ? "" : " behind them";
  return "Tightened, it is proved" + qualifier + ". Of " + format_count(proof.holdout_row_count, "row") +
         " held out, it covered " + format_count(verdict.tightened->covered_before) + " and now covers " +
         format_count(verdict.tightened->covered) + ":";
}

std::string format_claim_block(const Proof& proof, std::size_t position, const std::string& prefix) {
  const RuleSet& rules = proof.claims.rules;
  const std::string consequent = format_consequent(proof, proof.results[position].claim);
  return position < rules.rules.size() ? format_claim_lines(prefix, rules.rules[position], rules.schema, consequent)
                                       : "otherwise " + consequent + "\n";
}

std::string render_verdict_card(const Proof& proof, std::size_t position) {
  const ClaimResult& verdict = proof.results[position];
  const auto render_paragraph = [](const std::string& text, const char* css_class = "") {
    return text.empty() ? text : "<p class=\"" + std::string(css_class) + "\">" + escape_html(text) + "</p>";
  };
  const std::string number = std::to_string(position + 1);
  const char* const colour = verdict.status == ProofStatus::proved    ? "3"
                             : verdict.status == ProofStatus::refuted ? "0"
                                                                      : "7";
  std::string html = R"(<article class="card" style="margin-bottom: .8rem" id="proof-)" + number + "\"><h3>" +
                     (position < proof.claims.rules.rules.size() ? "Rule " + number : "Otherwise") +
                     " <span class=\"chip colour-" + colour + "\">" + format_proof_status(verdict) + "</span></h3>" +
                     render_paragraph(format_claim_block(proof, position, ""));
  if (verdict.status != ProofStatus::proved || verdict.is_vacuous)
    html += render_paragraph(format_verdict(proof, verdict), "note");
  if (verdict.counterexample)
    html += render_paragraph(wrap_lines("", format_row_values(verdict.counterexample->features), 0));
  html += render_paragraph(format_tightening(proof, verdict), "note");
  if (verdict.tightened)
    html += render_paragraph(
        format_claim_lines("", verdict.tightened->rule, proof.schema, format_consequent(proof, verdict.claim)));
  return html + "</article>\n";
}

}  // namespace

std::string format_proof(const Proof& proof) {
  const std::size_t indent = std::to_string(proof.claims.rules.rules.size()).size() + 2;
  const std::string margin(indent, ' ');
  std::string text;
  for (const std::string& line : format_proof_heading(proof)) text += line + "\n";
  text += '\n';
  for (std::size_t position = 0; position < proof.results.size(); ++position) {
    const ClaimResult& verdict = proof.results[position];
    std::string number = std::to_string(position + 1) + ". ";
    number.insert(0, indent - std::min(indent, number.size()), ' ');
    text += format_claim_block(proof, position, number) + margin + format_verdict(proof, verdict) + "\n";
    if (verdict.counterexample)
      text += wrap_lines(margin + "  ", format_row_values(verdict.counterexample->features), indent + 2);
    if (const std::string tightening = format_tightening(proof, verdict); !tightening.empty())
      text += margin + tightening + "\n";
    if (verdict.tightened)
      text += format_claim_lines(margin + "  ", verdict.tightened->rule, proof.schema,
                                 format_consequent(proof, verdict.claim));
  }
  return text + "\n" + format_status_counts(proof) + "\n";
}

std::string render_proof_page(const Proof& proof) {
  ReportedProofs proofs;
  std::string cards;
  for (const std::string& line : format_proof_heading(proof)) cards += "<p>" + escape_html(line) + "</p>";
  cards += "<p>" + escape_html(format_status_counts(proof)) +
           " A proved rule has no exception. One synthetic input is enough to refute a rule, however well it "
           "does on real rows.</p>\n";
  for (std::size_t position = 0; position < proof.results.size(); ++position) {
    proofs.verdicts.push_back(format_proof_status(proof.results[position]));
    cards += render_verdict_card(proof, position);
  }
  if (!proof.claims.is_rule_set())
    return render_page({.title = "Proofs", .body = "<header><h1>Proofs</h1></header><main>" + cards + "</main>"});
  proofs.section = "<section id=\"proofs\"><h2>Proofs</h2>" + cards + "</section>\n";
  return render_report(proof.claims.rules, {}, proofs);
}

}  // namespace boxwood
