#include "array/immediate.hpp"

#include <string_view>

#include "array/lower.hpp"
#include "execute/ranks/distributed_runner.hpp"
#include "execute/runner.hpp"

namespace shoal::detail {
namespace {

/// A plan is quick to make again, since its kernels stay loaded; so a full cache is simply emptied.
constexpr std::size_t most_plans = 2048;

struct KeyHash {
  std::size_t operator()(const std::vector<std::uint64_t>& key) const {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.data()), key.size() * sizeof(key[0])});
  }
};

struct Workspace {
  Survey survey;
  std::vector<runtime::Memory*> arrays;
  std::vector<ir::Scalar> scalars;
  std::unordered_map<std::vector<std::uint64_t>, std::unique_ptr<execute::Executable>, KeyHash> plans;
  std::unordered_map<std::vector<std::uint64_t>, std::unique_ptr<execute::Runner>, KeyHash> loops;

  /// A repeat is worth planning as a program is. It keeps no memory from one call to the next.
  void run_region(std::span<const Event> events) {
    if (loops.size() >= most_plans) loops.clear();
    auto found = loops.find(survey.key());
    if (found == loops.end())
      found = loops
                  .emplace(survey.key(),
                           std::make_unique<execute::Runner>(lower(events, survey, true), *survey.backend(), Options()))
                  .first;
    const auto has_call = [](const Event& event) { return event.kind == Event::Kind::opaque; };
    // The key does not tell one transform from another.
    const std::unique_ptr<execute::Runner> once =
        std::ranges::any_of(events, has_call) ? std::move(loops.extract(found).mapped()) : nullptr;
    (once ? *once : *found->second).run_and_release({arrays, scalars});
  }

  execute::Executable& executable_for(std::span<const Event> events) {
    if (const auto found = plans.find(survey.key()); found != plans.end()) return *found->second;
    auto made = execute::build_once(lower(events, survey, true), *survey.backend());
    made->load();
    if (plans.size() >= most_plans) plans.clear();
    return *plans.emplace(survey.key(), std::move(made)).first->second;
  }
};

thread_local Workspace workspace;

}  // namespace

void run_now(std::uint64_t recording, std::span<const Event> events) {
  auto& [survey, arrays, scalars, plans, loops] = workspace;
  survey.take(recording, events, 0, Survey::Purpose::run_now);
  if (survey.backend() == nullptr) return;
  arrays.clear();
  scalars.clear();
  for (Buffer* buffer : survey.buffers()) arrays.push_back(&buffer->memory());
  for (const Node* scalar : survey.scalars()) scalars.push_back(Survey::value_of(*scalar));

  if (execute::DistributedBackend* const distributed = execute::DistributedBackend::of(*survey.backend())) {
    survey.compare_among_ranks();
    execute::run_once(lower(events, survey, true), *distributed, {arrays, scalars});
    for (Buffer* buffer : survey.written()) buffer->mark_written();
    return;
  }
  if (std::ranges::any_of(events, &Event::opens_region)) {
    workspace.run_region(events);
    for (Buffer* buffer : survey.written()) buffer->mark_written();
    return;
  }
  execute::Executable& executable = workspace.executable_for(events);
  executable.allocate();
  for (Buffer* buffer : survey.written()) buffer->mark_written();
  executable.run({arrays, scalars}, 1);
  executable.release();
}

}  // namespace shoal::detail
