#include "report/html/page.hpp"

#include "base/text.hpp"
#include "boxwood/base/version.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "codegen/escaping.hpp"
#include "codegen/statements.hpp"

namespace boxwood {

std::string render_page(const HtmlPage& page) {
  // In JSON, "<" can only be inside a string, where its escape means the same and cannot end the element.
  return exports::expand_template(embedded_file("page.html"),
                                  {{"title", escape_html(page.title)},
                                   {"style", std::string(embedded_file("page.css")) + page.style},
                                   {"body", std::string(page.body)},
                                   {"version", std::string(version)},
                                   {"data", replace_all(page.data, "<", "\\u003c")},
                                   {"script", std::string(embedded_file("page.js")) + page.script}});
}

}  // namespace boxwood
