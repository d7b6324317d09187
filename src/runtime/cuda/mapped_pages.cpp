#include "runtime/cuda/mapped_pages.hpp"

#include <unistd.h>

#include <algorithm>

namespace shoal::runtime::cuda {
namespace {

std::byte* pointer_to(Address host) { return reinterpret_cast<std::byte*>(host); }

}  // namespace

MappedPages::Runs::iterator MappedPages::first_ending_after(Address host) {
  const auto next = runs_.upper_bound(host);
  return next != runs_.begin() && std::prev(next)->second.end > host ? std::prev(next) : next;
}

Address MappedPages::host_address(Address device_address) const {
  for (const auto& [first, run] : runs_)
    if (const Address offset = device_address - run.device_address; offset < run.end - first) return first + offset;
  return 0;
}

Address MappedPages::borrow(void* address, std::size_t bytes, int device) {
  const std::lock_guard lock(mutex_);
  const Address first = address_of(address), end = first + bytes;
  const auto run = first_ending_after(first);
  const bool touches_ours = run != runs_.end() && run->first < end;
  if (const PointerFacts facts = facts_about(first); !touches_ours && facts.type != MemoryType::unknown) {
    if (facts.type == MemoryType::device && !facts.managed && facts.device != device)
      fail("the memory to wrap is on cuda:{}, not on cuda:{}: name its own device", facts.device, device);
    if (facts_about(end - 1).type != facts.type)
      fail("the {} bytes to wrap reach past the end of their CUDA allocation: check the shape and strides", bytes);
    return facts.device_address ? facts.device_address : first;
  }

  // The end pages are runs of their own. A neighbour may keep those in use, but must not keep the middle mapped after
  // its owner has freed it: new memory at that address would be mistaken for the old.
  const auto page = static_cast<Address>(::sysconf(_SC_PAGESIZE));
  const Address first_page = first / page * page, last_page = (end - 1) / page * page;
  try {
    map_gaps(first_page, first_page + page);
    map_gaps(first_page + page, last_page);
    map_gaps(last_page, last_page + page);
    return add_user(first, end);
  } catch (...) {
    unmap_unused();
    throw;
  }
}

void MappedPages::map_gaps(Address first, Address end) {
  while (first < end) {
    const auto next = first_ending_after(first);
    if (next != runs_.end() && next->first <= first) {
      first = next->second.end;
      continue;
    }
    const Address gap_end = next == runs_.end() ? end : std::min(end, next->first);
    check(driver().register_host(pointer_to(first), gap_end - first, register_portable_and_mapped),
          "pin the host memory to wrap, which must be writable (from_vector copies instead)");
    Run& run = runs_[first] = {.end = gap_end};
    check(driver().mapped_address(&run.device_address, pointer_to(first), 0), "map the host memory to wrap");
    first = gap_end;
  }
}

Address MappedPages::add_user(Address first, Address end) {
  const auto from = first_ending_after(first), to = runs_.lower_bound(end);
  const auto shift_of = [](const Runs::value_type& run) { return run.second.device_address - run.first; };
  if (std::any_of(from, to, [&](const auto& run) { return shift_of(run) != shift_of(*from); }))
    fail("this GPU can't map ordinary host memory in place: wrap memory from cudaMallocHost, or copy with from_vector");
  for (auto run = from; run != to; ++run) ++run->second.users;
  return first + shift_of(*from);
}

void MappedPages::give_back(Address address, std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  const Address first = host_address(address);
  if (first == 0) return;
  for (auto run = first_ending_after(first); run != runs_.end() && run->first < first + bytes; ++run)
    --run->second.users;
  unmap_unused();
}

void MappedPages::unmap_unused() noexcept {
  std::erase_if(runs_, [](const Runs::value_type& run) {
    if (run.second.users == 0) driver().unregister_host(pointer_to(run.first));
    return run.second.users == 0;
  });
}

MappedPages::Stretch MappedPages::stretch_at(Address address, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const Address host = host_address(address);
  if (host == 0) return {nullptr, bytes};
  return {pointer_to(host), std::min<std::size_t>(bytes, first_ending_after(host)->second.end - host)};
}

MappedPages& mapped_pages() {
  static auto& pages = *new MappedPages;
  return pages;
}

}  // namespace shoal::runtime::cuda
