#pragma once

#include <optional>
#include <string>

#include "codegen/c_family/c_family_syntax.hpp"

namespace boxwood::exports {

/// C's function `predict_with_scores` for many rules, where a chain of ifs would spend its time on mispredicted
/// branches. Each value looks up a bitmask of the rules that accept it, and the first rule that all values accept
/// decides.
///
/// Returns nullopt if the rules are few enough to read as ifs, or if the tables would be much longer than those.
std::optional<std::string> define_c_table_decide(const CodegenInput& source, const CFamilySyntax& syntax,
                                                 const CFamilySyntax::Signature& signature);

/// The C type of a constant of `type`.
inline std::string add_c_const(std::string_view type) {
  return type.ends_with('*') ? std::string(type) + "const " : "const " + std::string(type);
}

}  // namespace boxwood::exports
