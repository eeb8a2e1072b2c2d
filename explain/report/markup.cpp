#include "explain/report/markup.hpp"

#include <algorithm>

#include "explain/report/terminal_text.hpp"

namespace stressmin {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
  :root { color-scheme: light dark; }
  body { font: 15px/1.45 system-ui, sans-serif; margin: 20px 28px; }
  h1 { font-size: 19px; margin: 24px 0 0; overflow-wrap: anywhere; }
  h2 { font-size: 15px; margin: 20px 0 4px; }
  figure { display: inline-block; margin: 8px 16px 8px 0; }
  svg { display: block; font-size: 11px; fill: currentColor; }
  .rule { stroke: #8884; }
  .curve { fill: none; stroke: #0969da; stroke-width: 2; }
  td, th { text-align: left; padding: 1px 20px 1px 0; overflow-wrap: anywhere; }
  td { font: 13px/20px ui-monospace, monospace; }
  td { vertical-align: top; }
  td:first-child, th { white-space: nowrap; }
  .number { text-align: right; white-space: nowrap; }
  .fail { color: #d1242f; font-weight: bold; }
  .error { color: #bf8700; font-weight: bold; }
  .skipped { opacity: 0.6; }
  pre { white-space: pre-wrap; margin: 0; }
</style>
)";

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    for (const char c : printable(text.substr(begin, end - begin))) {
      switch (c) {
        case '<': safe += "&lt;"; break;
        case '>': safe += "&gt;"; break;
        case '&': safe += "&amp;"; break;
        case '"': safe += "&quot;"; break;
        default: safe += c;
      }
    }
    if (end < text.size()) safe += '\n';
    begin = end + 1;
  }
  return safe;
}

void write_page_head(std::ostream& out, std::string_view title) {
  out << kHead << "<title>" << escaped(title) << " - stressmin</title>\n";
}

}  // namespace stressmin
