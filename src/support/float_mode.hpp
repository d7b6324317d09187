#pragma once

#include <cfenv>
#include <cstdint>

namespace shoal {

/// While it lives, this thread rounds to nearest, traps nothing, and keeps or flushes subnormals as asked,
/// whatever mode the caller (or a library linked with -ffast-math) has left it in.
class FloatMode {
 public:
  explicit FloatMode(bool flush_subnormals) : saved_(read()), wanted_(adjusted(saved_, flush_subnormals)) {
    if (wanted_ != saved_) write(wanted_);
  }
  ~FloatMode() {
    if (wanted_ != saved_) write(saved_);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

  /// Whether this thread has met a subnormal number since the last call.
  static bool take_subnormal_flags() {
#if defined(__x86_64__)
    constexpr Word subnormal_operand_or_underflow = 0x12;
    const Word word = read();
    const bool met = (word & subnormal_operand_or_underflow) != 0;
    if (met) write(word & ~subnormal_operand_or_underflow);
#else
    const bool met = std::fetestexcept(FE_UNDERFLOW) != 0;
    if (met) std::feclearexcept(FE_UNDERFLOW);
#endif
    return met;
  }

 private:
#if defined(__x86_64__)
  using Word = std::uint32_t;  // MXCSR
  static Word read() {
    Word word = 0;
    asm volatile("stmxcsr %0" : "=m"(word));
    return word;
  }
  static void write(Word word) { asm volatile("ldmxcsr %0" : : "m"(word) : "memory"); }
  static Word adjusted(Word word, bool flush) {
    constexpr Word sticky_flags = 0x3f, exceptions_masked = 0x1f80, flush_inputs_and_results = 0x8040;
    return (word & sticky_flags) | exceptions_masked | (flush ? flush_inputs_and_results : 0);
  }
#elif defined(__aarch64__)
  using Word = std::uint64_t;  // FPCR
  static Word read() {
    Word word = 0;
    asm volatile("mrs %0, fpcr" : "=r"(word));
    return word;
  }
  static void write(Word word) { asm volatile("msr fpcr, %0" : : "r"(word) : "memory"); }
  static Word adjusted(Word /*word*/, bool flush) { return flush ? Word{1} << 24 : 0; }
#else
  using Word = int;  // Standard C++ has no way to flush subnormals.
  static Word read() { return std::fegetround(); }
  static void write(Word word) { std::fesetround(word); }
  static Word adjusted(Word /*word*/, bool /*flush*/) { return FE_TONEAREST; }
#endif

  Word saved_;
  Word wanted_;
};

}  // namespace shoal
