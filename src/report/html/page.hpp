#pragma once

#include <string>
#include <string_view>

namespace boxwood {

/// The content of a file in this directory, such as "report.js", embedded at build time.
std::string_view embedded_file(std::string_view name);

/// The parts of a page in the report's style.
struct HtmlPage {
  std::string title;        ///< plain text
  std::string_view body;    ///< HTML
  std::string data = "{}";  ///< JSON, exposed to the script as the global variable data
  std::string style;        ///< added to page.css
  std::string script;       ///< runs after page.js
};

/// A self-contained HTML file whose content security policy blocks network access.
std::string render_page(const HtmlPage& page);

}  // namespace boxwood
