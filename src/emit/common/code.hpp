#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <vector>

namespace shoal::emit {

/// Source text, indented as its braces open and close.
class Code {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    add(fmt::format(text, std::forward<Args>(args)...));
  }
  /// Prints `text {`.
  template <class... Args>
  void open(fmt::format_string<Args...> text, Args&&... args) {
    const std::string head = fmt::format(text, std::forward<Args>(args)...);
    add(head.empty() ? "{" : head + " {");
    ++depth_;
  }
  void close(std::size_t blocks = 1) {
    for (; blocks > 0; --blocks) {
      --depth_;
      add("}");
    }
  }
  /// Prints `} else {`, or `} else if (condition) {`.
  void otherwise(const std::string& condition = {}) {
    --depth_;
    open("}} else{}", condition.empty() ? "" : " if (" + condition + ")");
  }
  /// Closes blocks until depth() is `depth`.
  void close_to(std::size_t depth) { close(depth_ - depth); }

  [[nodiscard]] std::size_t depth() const { return depth_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void add(const std::string& text) { text_.append(2 * depth_, ' ').append(text).push_back('\n'); }

  std::string text_;
  std::size_t depth_ = 1;
};

/// `a && b && ...`
inline std::string all_of(const std::vector<std::string>& tests, const std::string& if_none = {}) {
  return tests.empty() ? if_none : fmt::format("{}", fmt::join(tests, " && "));
}
/// `a || b || ...`, or nothing.
inline std::string any_of(const std::vector<std::string>& tests) { return fmt::format("{}", fmt::join(tests, " || ")); }

}  // namespace shoal::emit
