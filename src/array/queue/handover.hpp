#pragma once

/// What the library's own statements and programs owe the queue. Unlike the rest of it, these take the Lock themselves.
namespace shoal::detail {
struct Buffer;
}

namespace shoal::queue {

/// While one lives, the library may work on the memory of its arrays: nothing that is queued concerns them.
class Handover {
 public:
  /// `cause` is for the profile.
  explicit Handover(const char* cause);
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;
  ~Handover();
};

/// Runs all that is queued, unless this thread is recording.
void empty(const char* cause);
/// The same for a caller who waits anyway, and so may as well wait a while for the compiler.
void synchronize();
/// Another library has the array's address from now on.
void note_lent(const detail::Buffer& buffer);

/// Submits what this thread has queued for its recording.
void flush_recorded();
/// Forgets it, since the body that queued it has failed.
void discard_recorded() noexcept;

/// While one lives, all that is worth compiling is compiled at first sight, and waited for.
class Measurement {
 public:
  Measurement();
  Measurement(const Measurement&) = delete;
  Measurement& operator=(const Measurement&) = delete;
  ~Measurement();

  static bool is_under_way();
};

}  // namespace shoal::queue
