#include "execute/ranks/log_merger.hpp"

#include "execute/ranks/host_copies.hpp"
#include "ir/boxes.hpp"
#include "runtime/transport/transport.hpp"

namespace shoal::execute {

class LogMerger::Sheet {
 public:
  Sheet(DType type, std::int64_t count)
      : size_(static_cast<std::size_t>(ir::size_of(type))),
        count_(static_cast<std::size_t>(count)),
        bytes_(count_ * (size_ + 1)) {}

  std::span<std::byte> bytes() { return bytes_; }
  std::byte* entries() { return bytes_.data(); }
  std::byte* marks() { return &bytes_[count_ * size_]; }

  void take_marked(Sheet& from) {
    for (std::size_t at = 0; at < count_; ++at) {
      if (from.marks()[at] == std::byte{0}) continue;
      std::copy_n(from.entries() + at * size_, size_, entries() + at * size_);
      marks()[at] = from.marks()[at];
    }
  }

 private:
  std::size_t size_, count_;
  std::vector<std::byte> bytes_;
};

LogMerger::LogMerger(const partition::Log& log, const ir::Program& program, DistributedBackend& backend)
    : logs_{log}, whole_(program.field(log.array).layout), graph_(program.graph), backend_(backend) {
  ir::for_each_stage(program.stages, [&](const ir::Stage& stage) {
    if (stage.stores() && graph_[stage.target].id() == log.array) writers_.push_back(stage);
  });
}

void LogMerger::include(const partition::Log& log) {
  if (log.array == logs_[0].array) logs_.push_back(log);
}

std::vector<ir::Box> LogMerger::pages() const {
  constexpr std::int64_t entries_on_a_page = 1 << 20;
  std::vector<ir::Box> boxes;
  ir::Box page = partition::whole_of(whole_.shape);
  if (page.points() == 0) return boxes;
  const std::int64_t rows = ir::ceil_div(entries_on_a_page, whole_.shape.count() / whole_.shape[0]);
  for (std::int64_t first = rows_.first; first <= rows_.last; first += rows) {
    page[0] = rows_ & ir::Interval::below(rows).shifted(first);
    boxes.push_back(page);
  }
  return boxes;
}

ir::Layout LogMerger::place_in_log(DType type, const ir::Box& page) const {
  return partition::Log::patch(type, whole_.shape).layout_of(page);
}

void LogMerger::clear(Memories& memories, ir::Interval steps) {
  rows_ = ir::nothing;
  for (const ir::Stage& writer : writers_) {
    ir::Box box = writer.box;
    box[ir::step_variable] = steps;
    rows_ = rows_ | (ir::Bounds(graph_, box).of(graph_[writer.target].in[0]) & ir::Interval::below(whole_.shape[0]));
  }
  for (const ir::Box& page : pages()) {
    const std::vector<std::byte> unmarked(static_cast<std::size_t>(page.points()));
    for (const partition::Log& log : logs_)
      upload(backend_.local, memories[log.marks], place_in_log(DType::boolean, page), unmarked.data());
  }
}

void LogMerger::merge(Memories& memories) {
  for (const ir::Box& page : pages()) merge(memories, page);
}

void LogMerger::merge(Memories& memories, const ir::Box& page) {
  runtime::Backend& device = backend_.local;
  Sheet merged(whole_.type, page.points()), sheet = merged;
  for (const partition::Log& log : logs_) {
    download(device, sheet.entries(), memories[log.entries], place_in_log(whole_.type, page));
    download(device, sheet.marks(), memories[log.marks], place_in_log(DType::boolean, page));
    merged.take_marked(sheet);
  }
  // Just one routine has marked each entry that was written, so their bits add up to the entries.
  transport::combine_bits(merged.bytes());

  const int axes = whole_.shape.rank();
  const ir::Box mine = ir::common(page, partition::owned_by(whole_, backend_.ranks.mine, backend_.ranks.count), axes);
  if (mine.points() == 0) return;
  const runtime::Memory& array = memories[logs_[0].array];
  const ir::Layout in_array = partition::stored_patch(whole_, backend_.ranks).layout_of(mine),
                   on_sheet = partition::Patch{page, ir::Layout::dense(whole_.type, partition::shape_of(page, axes))}
                                  .layout_of(mine);
  std::vector<std::byte> owned(dense_bytes(in_array));
  download(device, owned.data(), array, in_array);
  scatter(sheet.entries(), on_sheet, owned.data());
  sheet.take_marked(merged);
  gather(owned.data(), sheet.entries(), on_sheet);
  upload(device, array, in_array, owned.data());
}

}  // namespace shoal::execute
