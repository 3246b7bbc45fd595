#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace gale::fuzz {

/// Anything that can be spliced into source text.
struct Piece {
  Piece(std::string string) : text(std::move(string)) {}
  Piece(const char* string) : text(string) {}
  Piece(bool flag) : text(flag ? "true" : "false") {}
  Piece(std::integral auto number) : text(std::to_string(number)) {}
  template <class Fragment>
    requires requires { &Fragment::text; }
  Piece(const Fragment& fragment) : text(fragment.text) {}

  std::string text;
};

/// A braced list is evaluated from left to right, so its pieces may draw random numbers.
using Pieces = std::initializer_list<Piece>;

/// Replaces $0 to $9 with the pieces.
inline std::string splice(std::string_view pattern, Pieces pieces) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '$')
      text += pieces.begin()[pattern[++at] - '0'].text;
    else
      text += pattern[at];
  }
  return text;
}

/// Collects lines of source, indented by their braces.
class Writer {
 public:
  void line(std::string_view pattern, Pieces pieces = {}) {
    if (pattern.starts_with('}')) indent_.resize(indent_.size() - 2);
    text_ += indent_ + splice(pattern, pieces) + '\n';
    if (pattern.ends_with('{')) indent_ += "  ";
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::string indent_;
};

}  // namespace gale::fuzz
