#pragma once

#include "lower/event.hpp"

/// The library's own statements, outside compile(). Each runs at once, until a large one has come several times with no
/// wait between. That is a loop, so from then on they are queued, as instructions with the same bits. These take the
/// Lock.
namespace shoal::queue {

/// Whether statements should be offered to defer() now.
bool is_deferring();
/// Whether a statement that writes all of this is likely to be deferred.
bool would_defer(const detail::AnyView& target);
/// False if it must run at once. The statement has been surveyed.
bool defer(const detail::Event& statement);
/// The same for a swap of two whole arrays.
bool defer_swap(const detail::AnyView& a, const detail::AnyView& b);

/// A statement has run at once. Equal ones have the same `plan`.
void note_statement(const detail::Event& statement, const void* plan);
/// The host has waited for the statements so far.
void note_wait();
/// From the start to the end of a Handover, nothing is deferred.
void note_handover(bool starts);

}  // namespace shoal::queue
