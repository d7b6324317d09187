#include "commands.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/system.hpp"
#include "support/fail.hpp"
#include "support/readable.hpp"

namespace shoal::cli {

int cache_command(const CacheOptions& options) {
  const runtime::DiskCache& cache = runtime::disk_cache();
  if (options.clear) cache.clear();
  const runtime::DiskCache::Contents contents = cache.contents();
  if (options.clear && contents.bytes > 0)
    throw std::runtime_error(fmt::format("can't remove the files in {}", cache.folder().string()));

  fmt::print("folder        {}\nkernels       {}\nmeasurements  {}\nsize          {} of {}\n", cache.folder().string(),
             contents.kernels, contents.measurements, readable_bytes(static_cast<double>(contents.bytes)),
             readable_bytes(static_cast<double>(cache.limit_bytes())));
  if (const std::string problem = cache.problem(); !problem.empty())
    runtime::warn_once(fmt::format("nothing can be kept: {}; set SHOAL_CACHE to a folder of your own", problem));
  return exit_done;
}

}  // namespace shoal::cli
