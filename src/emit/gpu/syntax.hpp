#pragma once

#include "emit/common/unit.hpp"

/// What CUDA and OpenCL spell differently.
namespace shoal::emit {

/// Declares `thread` and `block`.
void print_thread_numbers(Unit& unit);
/// Declares `shared`, a pointer to so many aligned bytes that a block shares.
void print_shared_memory(Unit& unit, int bytes);
std::string shared_pointer_type(const Unit& unit, const std::string& element);
std::string barrier(const Unit& unit);

/// The type of `count` elements that move in one access, and the name of one of them.
std::string vector_type(Unit& unit, DType element, int count);
std::string vector_lane(const std::string& vector, int count, int lane);
std::string make_vector(Unit& unit, DType element, const std::vector<std::string>& lanes);

/// `count` cells at a byte offset in shared memory, as one value.
std::string shared_vector(Unit& unit, DType type, int count, const std::string& offset);
/// Copies from an address to such an offset go on in the background where the device can do that. They are waited for
/// in groups, all but the last `pending`.
void print_copy_to_shared(Unit& unit, DType type, int count, const std::string& offset, const std::string& address);
void print_end_of_copies(Unit& unit);
void print_wait_for_copies(Unit& unit, int pending);

/// A statement that adds to an element, or raises it, however many threads do so at once.
std::string atomic_update(Unit& unit, ir::Op combine, DType type, const std::string& address, const std::string& value);

}  // namespace shoal::emit
