#include "models/run/results.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "grid/slabs.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

/// Raise it when a model's state or its meaning changes.
constexpr int state_version = 1;

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  descriptor_ = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) {
    if (!error) error.assign(errno, std::generic_category());
    fail("can't use the folder {}: {}; choose another with --output", folder.string(), error.message());
  }
  // Some network file systems have no locks, which is no reason to refuse a run.
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    fail(
        "another run is writing to {}; wait for it, or choose another folder with --output. Ranks under mpirun share a "
        "run only on a distributed device",
        folder.string());
  }
}

FolderLock::~FolderLock() { ::close(descriptor_); }

Results::Results(std::filesystem::path folder, Simulation& simulation, const CaseFile& file,
                 const OutputSettings& settings, std::size_t queue_bytes, bool writes)
    : folder_(std::move(folder)),
      writes_(writes),
      simulation_(simulation),
      intervals_{settings.fields_every, settings.series_every},
      background_(queue_bytes) {
  if (!writes_) return;
  lock_.emplace(folder_);
  identity_.emplace(file);
}

void Results::create_files() {
  const Outputs& outputs = simulation_.outputs();
  for (const std::string& stale : {std::string(checkpoint_name), std::string(report_name), outputs.picture_file}) {
    std::error_code error;
    std::filesystem::remove(folder_ / stale, error);
    if (error) throw io::WriteError(fmt::format("can't replace {}: {}", (folder_ / stale).string(), error.message()));
  }
  background_.submit(0, [this, &outputs] { fields_ = io::FieldsFile::create(folder_ / fields_name, outputs.fields); });
  series_ = io::SeriesFile::create(folder_ / outputs.series_file, outputs.series_names, outputs.double_precision);
}

void Results::start() {
  if (writes_) create_files();
  const Samples first = simulation_.sample();
  resampler_.emplace(Ticks{intervals_.series}, first, 0);
  add_samples(first);
  queue_variables(false);
  add_record();
}

void Results::check_same_case(const io::Checkpoint& checkpoint) const {
  const std::string name = (folder_ / checkpoint_name).string();
  if (checkpoint.value<int>("state_version") != state_version) {
    fail("{} is from another version of Shoal; start again with --overwrite", name);
  }
  if (writes_) identity_->require_in(checkpoint, name);
}

void Results::resume() {
  const auto checkpoint = io::Checkpoint::read(folder_ / checkpoint_name);
  check_same_case(checkpoint);
  simulation_.restore(checkpoint);
  intervals_ = checkpoint.value<Intervals>("intervals");  // Their defaults follow the end, which may have moved.
  last_record_ = checkpoint.value<double>("last_record");

  const Outputs& outputs = simulation_.outputs();
  const auto rows = checkpoint.value<std::int64_t>("rows");
  resampler_.emplace(Ticks{intervals_.series}, simulation_.sample(), rows);
  if (!writes_) return;
  fields_ = io::FieldsFile::resume(folder_ / fields_name, outputs.fields, checkpoint.value<std::int64_t>("records"));
  series_ = io::SeriesFile::resume(folder_ / outputs.series_file, outputs.series_names, outputs.double_precision, rows);
}

void Results::queue(std::size_t bytes, std::function<void()> task) {
  if (writes_) background_.submit(bytes, std::move(task));
}

void Results::add_samples(const Samples& samples) {
  Samples rows = resampler_->take(samples);
  if (rows.times.empty()) return;
  const std::size_t bytes = (rows.times.size() + rows.values.size()) * sizeof(double);
  queue(bytes, [this, due = std::move(rows)] { series_->append(due.times, due.values); });
}

void Results::queue_variables(bool over_time) {
  for (const io::Variable& variable : simulation_.outputs().fields.variables) {
    if (variable.over_time != over_time) continue;
    const auto queue_slab = [&]<class T>(const View<T>& slab, std::int64_t first_row) {
      queue(static_cast<std::size_t>(slab.size()) * sizeof(T), [this, &variable, first_row, held = slab.to_vector()] {
        const io::Values values = std::span<const T>(held);
        variable.over_time ? fields_->stage(variable.name, values, first_row)
                           : fields_->write(variable.name, values, first_row);
      });
    };
    std::visit([&](const auto& array) { detail::for_each_slab(array, queue_slab); }, simulation_.read(variable.name));
  }
}

void Results::add_record() {
  if (simulation_.time() == last_record_) return;
  last_record_ = simulation_.time();
  queue_variables(true);
  queue(0, [this, time = last_record_] { fields_->commit(time); });
}

void Results::settle() {
  queue_variables(false);
  if (!writes_) return;
  background_.drain();
}

void Results::sync() {
  if (!writes_) return;
  fields_->sync();
  series_->sync();
}

void Results::write_checkpoint() {
  if (!writes_) return simulation_.save([](const std::string&, std::span<const std::byte>) {});
  sync();
  io::write_checkpoint(folder_ / checkpoint_name, [&](const io::AddBlob& add) {
    add("state_version", io::bytes_of(state_version));
    identity_->save(add);
    add("intervals", io::bytes_of(intervals_));
    add("last_record", io::bytes_of(last_record_));
    add("records", io::bytes_of(fields_->records()));
    add("rows", io::bytes_of(series_->rows()));
    simulation_.save(add);
  });
}

}  // namespace shoal::models
