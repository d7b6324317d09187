#pragma once

namespace shoal::measure {

/// Notices when other work keeps this thread from a core. It never does on a system that does not tell.
class CrowdWatch {
 public:
  CrowdWatch();
  /// For a notable share of the time since the watch was made.
  [[nodiscard]] bool was_crowded() const;

 private:
  double start_;
  double waited_before_;
};

/// Keeps all the threads busy for a moment to find out.
bool is_machine_crowded();

}  // namespace shoal::measure
