#pragma once

#include <set>

#include "emit/common/code.hpp"
#include "emit/emit.hpp"

namespace shoal::emit {

/// One kernel's source in the making: its body, the arguments that the body has asked for, and its helpers.
class Unit {
 public:
  Unit(ir::Program& of, const Target& device, const Settings& settings)
      : program(of), graph(of.graph), target(device), settings_(settings) {}

  ir::Program& program;
  ir::Graph& graph;
  const Target& target;
  Code code;
  bool is_tiled = false;  ///< If so, coordinates fit in 32 bits, and `lesser` and `greater` are defined.

  [[nodiscard]] const Options& options() const { return settings_.options; }
  [[nodiscard]] bool is_generic() const { return settings_.generic; }
  [[nodiscard]] bool is_cuda() const { return target.dialect == Dialect::cuda; }
  [[nodiscard]] bool is_opencl() const { return target.dialect == Dialect::opencl; }

  /// For a constant.
  std::string new_name() { return fmt::format("v{}", names_++); }
  /// The name of a pointer to a field's elements.
  std::string pointer(int field, bool writes = false);
  std::string argument(int number);
  std::string host_variable(int variable);
  /// A length, stride or offset: a literal, or in a generic kernel an argument.
  std::string number(std::int64_t value);
  /// The arguments that the `checked` helper needs.
  std::string fault_arguments();

  /// "f32", "i64", "bool"...
  std::string type(DType type);
  /// The type of an element in memory.
  std::string stored_type(DType type);
  /// `const T*` or `T*`, in the device's memory.
  std::string pointer_type(const std::string& element, bool writes) const;
  std::string literal(ir::Scalar value, DType type);
  /// The float with the bits of an unsigned integer, and the reverse.
  std::string from_bits(const std::string& bits, DType type);
  std::string to_bits(const std::string& value, DType type);

  /// Whether `name` has yet to be defined; the caller then defines it.
  bool lacks(const std::string& name) { return defined_.insert(name).second; }
  void define(const std::string& text) { helpers_ += text + "\n"; }
  /// Defines an inline function; `rest` is its parameters and body.
  void define_function(const std::string& result, const std::string& name, const std::string& rest);

  /// Wraps the body. `block_threads` and `blocks_per_unit` bound a GPU kernel's registers.
  Emitted finish(const std::string& name, std::int64_t tasks, int block_threads = 0, int shared_bytes = 0,
                 int blocks_per_unit = 0);

 private:
  std::size_t word(std::vector<Word>& words, Word wanted);
  std::vector<std::string> parameters();
  std::string cpu_head(const std::string& name);

  Settings settings_;
  std::vector<Word> handles_;
  std::vector<Word> scalars_;
  std::set<int> written_;
  std::set<std::string> defined_;
  std::string helpers_;
  int names_ = 0;
};

/// "f32" and so on, without noting that the type is used.
std::string_view suffix(DType type);

}  // namespace shoal::emit
