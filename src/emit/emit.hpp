#pragma once

#include "schedule/plan.hpp"
#include "support/kernel_source.hpp"

namespace shoal::emit {

/// What the host passes as one argument of a kernel.
struct Word {
  enum class Kind : std::uint8_t {
    field,        ///< The memory of field `value`.
    fault_table,  ///< Where a failed check is reported.
    number,       ///< `value` itself.
    argument,     ///< The program's argument `value`.
    variable,     ///< A counter of the host's, the depth or the step.
    fault_code,   ///< The thread's row of the fault table, plus fault_rows * the number of the program's first site.
  };

  Kind kind;
  std::int64_t value = 0;
  [[nodiscard]] bool is_handle() const { return kind <= Kind::fault_table; }
  friend bool operator==(const Word&, const Word&) = default;
};

/// A row of the fault table: the site's number plus one, the index, and the length that it had to lie below.
inline constexpr int fault_row_words = 4;
inline constexpr int fault_rows = 256;

struct Emitted {
  KernelSource source;
  std::vector<Word> words;  ///< Handles first.
  std::int64_t tasks = 1;
};

struct Settings {
  Options options;
  /// Pass lengths, strides and offsets as arguments, so that statements which differ only in those share a kernel.
  bool generic = false;
};

Emitted emit_kernel(schedule::Plan& plan, const schedule::Kernel& kernel, const Target& target,
                    const Settings& settings);

}  // namespace shoal::emit
