#include "execute/faults.hpp"

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <shoal/diverged.hpp>
#include <utility>

#include "emit/emit.hpp"
#include "support/fail.hpp"

namespace shoal::execute {
namespace {

using Row = std::array<std::int64_t, emit::fault_row_words>;
template <class T>
using PerRow = std::array<T, emit::fault_rows>;

struct Table {
  runtime::Memory memory;
  PerRow<bool> armed{};
};

struct Registry {
  std::mutex mutex;
  std::atomic<int> armed_rows{0};
  std::map<runtime::Backend*, Table> tables;
  std::map<std::vector<std::string>, std::int64_t> first_sites;
  std::vector<std::string> sites;
  PerRow<int> owners{};  ///< How many living threads use each row.
};

Registry& registry() {
  static auto* const instance = new Registry;  // Threads may end after static objects do.
  return *instance;
}

/// A thread's row. Both its functions need the registry's lock.
class RowLease {
 public:
  RowLease() = default;
  RowLease(const RowLease&) = delete;
  RowLease& operator=(const RowLease&) = delete;
  ~RowLease() {
    const std::scoped_lock lock(registry().mutex);
    if (row_) --registry().owners[*row_];
  }

  [[nodiscard]] bool holds(std::size_t row) const { return row_ == row; }
  std::size_t row() {
    if (row_) return *row_;
    PerRow<int>& owners = registry().owners;
    row_ = static_cast<std::size_t>(std::min_element(owners.begin() + unread_fault_row + 1, owners.end()) -
                                    owners.begin());
    ++owners[*row_];
    return *row_;
  }

 private:
  std::optional<std::size_t> row_;
};

thread_local RowLease lease;

}  // namespace

const runtime::Memory& fault_table(runtime::Backend& backend) {
  const std::scoped_lock lock(registry().mutex);
  runtime::Memory& memory = registry().tables[&backend].memory;
  if (memory.handle == nullptr) {
    memory = backend.allocate(sizeof(PerRow<Row>));
    backend.zero(memory);
  }
  return memory;
}

std::int64_t register_sites(const std::vector<std::string>& sites) {
  const std::scoped_lock lock(registry().mutex);
  const auto [place, added] =
      registry().first_sites.try_emplace(sites, static_cast<std::int64_t>(registry().sites.size()));
  if (added) registry().sites.insert(registry().sites.end(), sites.begin(), sites.end());
  return place->second;
}

std::int64_t arm_faults(runtime::Backend& backend, std::int64_t first_site) {
  const std::scoped_lock lock(registry().mutex);
  const std::size_t row = lease.row();
  if (!std::exchange(registry().tables.at(&backend).armed[row], true)) ++registry().armed_rows;
  return first_site * emit::fault_rows + static_cast<std::int64_t>(row);
}

void raise_faults(runtime::Backend& backend) {
  if (registry().armed_rows == 0) return;
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().tables.find(&backend);
  if (found == registry().tables.end()) return;
  Table& table = found->second;
  for (std::size_t row = 0; row < table.armed.size(); ++row) {
    if (!table.armed[row] || (registry().owners[row] > 0 && !lease.holds(row))) continue;
    table.armed[row] = false;
    --registry().armed_rows;
    const runtime::Rows place{.offset = row * sizeof(Row), .bytes = sizeof(Row), .pitch = sizeof(Row)};
    Row fault{};
    backend.download(fault.data(), table.memory, place);
    if (fault[0] == 0) continue;
    backend.upload(table.memory, place, Row{}.data());
    const std::string& site = registry().sites[static_cast<std::size_t>(fault[0] - 1)];
    if (site == ir::endless_site) {
      throw Diverged(
          fmt::format("a repeat_while took its most turns, {}, and its test still held. Allow it more, or have it "
                      "stop there quietly",
                      fault[2] - 1));
    }
    if (site == ir::exponent_site) {
      fail("an integer was raised to the power {}, so that statement's results are not valid; make the base a float",
           fault[1]);
    }
    fail(
        "index {} is outside {}, where indices run from 0 to {}. It came from data or from step_index(), so it was "
        "found only as the statement ran: nothing outside the array was touched, but that statement's results are not "
        "valid. Clamp the index, or use periodic, clamped, mirrored or padded",
        fault[1], site, fault[2] - 1);
  }
}

}  // namespace shoal::execute
