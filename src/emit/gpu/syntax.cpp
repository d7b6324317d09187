#include "emit/gpu/syntax.hpp"

#include "support/fail.hpp"

namespace shoal::emit {
namespace {

bool copies_in_background(const Unit& unit) {
  constexpr int ampere = 80;
  return unit.is_cuda() && unit.target.architecture >= ampere;
}

}  // namespace

void print_thread_numbers(Unit& unit) {
  unit.code.line("const int thread = {};",
                 unit.is_cuda() ? "threadIdx.x, block = blockIdx.x" : "get_local_id(0), block = get_group_id(0)");
}

void print_shared_memory(Unit& unit, int bytes) {
  if (unit.is_cuda()) return unit.code.line("extern __shared__ __align__(16) u8 shared[];");
  unit.code.line("__local int4 shared_vectors[{}];", ir::ceil_div(std::max(bytes, 1), 16));
  unit.code.line("__local u8* const shared = (__local u8*)shared_vectors;");
}

std::string shared_pointer_type(const Unit& unit, const std::string& element) {
  return (unit.is_opencl() ? "__local " : "") + element + "*";
}

std::string barrier(const Unit& unit) {
  return unit.is_cuda() ? "__syncthreads();" : "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
}

std::string vector_type(Unit& unit, DType element, int count) {
  std::string single = unit.stored_type(element);
  if (count == 1) return single;
  const std::array<const char*, 5> names{"uchar", "int", unit.is_cuda() ? "longlong" : "long", "float", "double"};
  return fmt::format("{}{}", names[static_cast<std::size_t>(element)], count);
}

std::string vector_lane(const std::string& vector, int count, int lane) {
  return count == 1 ? vector : fmt::format("{}.{}", vector, "xyzw"[lane]);
}

std::string make_vector(Unit& unit, DType element, const std::vector<std::string>& lanes) {
  if (lanes.size() == 1) return lanes[0];
  const std::string type = vector_type(unit, element, static_cast<int>(lanes.size()));
  const std::string cast = "(" + unit.stored_type(element) + ")";
  return fmt::format("{}({}{})", unit.is_cuda() ? "make_" + type : "(" + type + ")", cast,
                     fmt::join(lanes, ", " + cast));
}

std::string shared_vector(Unit& unit, DType type, int count, const std::string& offset) {
  return fmt::format("*({})(shared + {})", shared_pointer_type(unit, vector_type(unit, type, count)), offset);
}

void print_copy_to_shared(Unit& unit, DType type, int count, const std::string& offset, const std::string& address) {
  const int bytes = count * ir::size_of(type);
  if (!copies_in_background(unit) || bytes < 4) {
    return unit.code.line("{} = *({})({});", shared_vector(unit, type, count, offset),
                          unit.pointer_type(vector_type(unit, type, count), false), address);
  }
  if (unit.lacks("copy_async")) {
    unit.define(R"(template <int bytes> static __device__ __forceinline__ void copy_async(void* to, const void* from) {
  const u32 place = (u32)__cvta_generic_to_shared(to);
  if (bytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(place), "l"(from));
  else asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" :: "r"(place), "l"(from), "n"(bytes));
})");
  }
  unit.code.line("copy_async<{}>(shared + {}, {});", bytes, offset, address);
}

void print_end_of_copies(Unit& unit) {
  if (copies_in_background(unit)) unit.code.line(R"(asm volatile("cp.async.commit_group;");)");
}

void print_wait_for_copies(Unit& unit, int pending) {
  if (copies_in_background(unit)) unit.code.line(R"(asm volatile("cp.async.wait_group {};" ::: "memory");)", pending);
}

std::string atomic_update(Unit& unit, ir::Op combine, DType type, const std::string& address,
                          const std::string& value) {
  if (combine == ir::Op::max)
    return fmt::format("{}({}, {});", unit.is_cuda() ? "atomicMax" : "atomic_max", address, value);
  const std::string element = unit.type(type);
  const std::string name = "add_atomically_" + element;
  if (unit.lacks(name)) {
    const bool wide = ir::size_of(type) == 8;
    if (wide && !unit.target.has_atomics64)
      fail("{} can't scatter_add to 64-bit elements; use 32-bit ones, or another device", unit.target.hardware);
    if (wide && unit.is_opencl()) unit.define("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable");
    const std::string word = wide ? "u64" : "u32";
    const std::string pointer = unit.pointer_type(word, true);
    const std::string opencl = wide ? "atom" : "atomic";
    std::string body;
    if (ir::is_integer(type)) {
      body = fmt::format("{}(({})p, ({})a);", unit.is_cuda() ? "atomicAdd" : opencl + "_add", pointer, word);
    } else if (unit.is_cuda() && (!wide || unit.target.architecture >= 60)) {
      body = "atomicAdd(p, a);";
    } else {
      body = fmt::format(
          "{0} seen = *({1})p, old; do {{ old = seen; seen = {2}(({1})p, old, {3}); }} while (seen != old);", word,
          pointer, unit.is_cuda() ? "atomicCAS" : opencl + "_cmpxchg",
          unit.to_bits(unit.from_bits("old", type) + " + a", type));
    }
    unit.define_function("void", name,
                         fmt::format("({} p, {} a) {{ {} }}", unit.pointer_type(element, true), element, body));
  }
  return fmt::format("{}({}, {});", name, address, value);
}

}  // namespace shoal::emit
