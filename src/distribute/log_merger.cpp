#include "distribute/log_merger.hpp"

#include "distribute/mpi.hpp"
#include "distribute/transfer.hpp"

namespace shoal::distribute {

LogMerger::LogMerger(const Log& log, const ir::Layout& whole, Backend& backend)
    : logs_{log},
      whole_(whole),
      dense_(ir::Layout::dense(whole.type, whole.shape)),
      backend_(backend),
      merged_(dense_bytes(whole) + static_cast<std::size_t>(whole.shape.count())),
      scratch_(merged_.size()) {
  const ir::Box mine = owned_by(whole, backend.ranks.mine, backend.ranks.count);
  block_in_array_ = stored_part(whole, backend.ranks).layout_of(mine);
  block_on_sheet_ = Part{whole_of(whole.shape), dense_}.layout_of(mine);
  block_.resize(dense_bytes(block_in_array_));
}

void LogMerger::include(const Log& log) {
  if (log.array == logs_[0].array) logs_.push_back(log);
}

void LogMerger::clear(Stores& stores) {
  for (const Log& log : logs_) backend_.local.zero(stores[log.marks]);
}

void LogMerger::copy_marked(Sheet& to, const Sheet& from) const {
  const auto size = static_cast<std::size_t>(ir::size_of(whole_.type));
  for (std::size_t entry = 0, mark = dense_bytes(whole_); mark < from.size(); entry += size, ++mark) {
    if (from[mark] == std::byte{0}) continue;
    std::copy_n(&from[entry], size, &to[entry]);
    to[mark] = from[mark];
  }
}

void LogMerger::merge(Stores& stores) {
  runtime::Backend& device = backend_.local;
  std::ranges::fill(merged_, std::byte{0});
  for (const Log& log : logs_) {
    download(device, scratch_.data(), stores[log.entries], dense_);
    download(device, &scratch_[dense_bytes(whole_)], stores[log.marks],
             ir::Layout::dense(DType::boolean, whole_.shape));
    copy_marked(merged_, scratch_);
  }
  // Just one routine has marked each entry that was written, so their bits add up to the entries.
  mpi::combine_bits(merged_);

  const runtime::Memory& array = stores[logs_[0].array];
  download(device, block_.data(), array, block_in_array_);
  scatter(scratch_.data(), block_on_sheet_, block_.data());
  copy_marked(scratch_, merged_);
  gather(block_.data(), scratch_.data(), block_on_sheet_);
  upload(device, array, block_in_array_, block_.data());
}

}  // namespace shoal::distribute
