#include "runtime/cuda/kernel.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "runtime/disk_cache.hpp"
#include "runtime/tally.hpp"

namespace shoal::runtime::cuda {
namespace {

struct CudaKernel final : Kernel {
  CudaKernel(const Queue& owner, Module loaded) : queue(owner), module(loaded) {}
  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;
  ~CudaKernel() override {
    const ContextScope scope(queue);
    driver().stream_wait(queue.stream);
    driver().module_unload(module);
  }

  Queue queue;
  Module module;
  Function function = nullptr;
};

Module load_module(const Compiler& compiler, const KernelSource& source) {
  constexpr auto kind = DiskCache::Kind::device_binary;
  const std::string key = compiler.cache_key(source);
  Module module = nullptr;
  if (const auto image = disk_cache().find(kind, key); image && driver().module_load(&module, image->data()) == success)
    return module;
  const Cubin cubin = compiler.compile(source);
  check(driver().module_load(&module, cubin.image.data()), "load a kernel");
  disk_cache().store(kind, key, cubin.image);
  return module;
}

int attribute(Function function, FunctionAttribute which) {
  int value = 0;
  check(driver().function_attribute(&value, which, function), "describe a kernel");
  return value;
}

/// Also asks for more shared memory than a kernel gets by default, if it needs that.
int resident_blocks(Function function, const KernelSource& source) {
  constexpr auto shared = FunctionAttribute::max_dynamic_shared_bytes;
  if (source.block_threads > attribute(function, FunctionAttribute::max_block_threads)) return 0;
  if (source.shared_bytes > attribute(function, shared) &&
      driver().set_function_attribute(function, shared, source.shared_bytes) != success)
    return 0;
  int blocks = 0;
  return driver().occupancy(&blocks, function, source.block_threads, source.shared_bytes) == success ? blocks : 0;
}

/// A launch as the driver takes it. The driver copies the words before it returns.
class Arguments {
 public:
  explicit Arguments(const Launch& launch) {
    if (launch.words.size() > pointers_.size()) internal_error("a kernel has too many arguments");
    if (launch.tasks > std::numeric_limits<int>::max()) internal_error("a kernel has too many blocks");
    for (std::size_t index = 0; index < launch.words.size(); ++index)
      pointers_[index] = const_cast<std::uint64_t*>(&launch.words[index]);
    const auto& kernel = static_cast<const CudaKernel&>(*launch.kernel);
    node_ = {.function = kernel.function,
             .grid_x = static_cast<unsigned>(launch.tasks),
             .block_x = static_cast<unsigned>(kernel.source.block_threads),
             .shared_bytes = static_cast<unsigned>(kernel.source.shared_bytes),
             .arguments = pointers_.data()};
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  [[nodiscard]] const KernelNode& node() const { return node_; }

 private:
  std::array<void*, 4096> pointers_;  // As many words as CUDA allows; only those in use are set.
  KernelNode node_;
};

class GraphBatch final : public Batch {
 public:
  explicit GraphBatch(const Queue& queue) : queue_(queue) {}
  ~GraphBatch() override {
    const ContextScope scope(queue_);
    if (executable_) driver().graph_exec_destroy(executable_);  // The driver lets queued runs finish.
    if (graph_) driver().graph_destroy(graph_);
  }

  void record(std::span<const Launch> launches) {
    const ContextScope scope(queue_);
    check(driver().graph_create(&graph_, 0), "make a graph");
    for (std::size_t index = 0; index < launches.size(); ++index) {
      const Launch& launch = launches[index];
      if (launch.tasks <= 0) continue;
      const GraphNode* const after = nodes_.empty() ? nullptr : &nodes_.back().handle;
      GraphNode handle = nullptr;
      check(driver().graph_add_kernel(&handle, graph_, after, after ? 1 : 0, &Arguments(launch).node()),
            "add to a graph");
      nodes_.push_back({handle, index, {launch.words.begin(), launch.words.end()}});
    }
    check(driver().graph_instantiate(&executable_, graph_, 0), "prepare a graph");
    check(driver().graph_upload(executable_, queue_.stream), "upload a graph");
  }

  void run(std::span<const Launch> launches) override {
    const ContextScope scope(queue_);
    for (Node& node : nodes_) {
      const Launch& launch = launches[node.launch];
      if (std::equal(node.words.begin(), node.words.end(), launch.words.begin())) continue;
      check(driver().graph_update_kernel(executable_, node.handle, &Arguments(launch).node()), "update a graph");
      std::copy_n(launch.words.begin(), node.words.size(), node.words.begin());
    }
    check(driver().graph_launch(executable_, queue_.stream), "launch a graph");
    count_launches(nodes_.size());
  }

 private:
  struct Node {
    GraphNode handle = nullptr;
    std::size_t launch = 0;
    std::vector<std::uint64_t> words;
  };

  Queue queue_;
  Graph graph_ = nullptr;
  GraphExec executable_ = nullptr;
  std::vector<Node> nodes_;
};

}  // namespace

std::unique_ptr<Kernel> load_kernel(const Queue& queue, const Compiler& compiler, const KernelSource& source) {
  const ContextScope scope(queue);
  auto kernel = std::make_unique<CudaKernel>(queue, load_module(compiler, source));
  check(driver().module_function(&kernel->function, kernel->module, source.name.c_str()), "find a kernel");
  kernel->registers = attribute(kernel->function, FunctionAttribute::registers);
  kernel->spilled_bytes = attribute(kernel->function, FunctionAttribute::local_bytes);
  kernel->blocks_per_unit = resident_blocks(kernel->function, source);
  return kernel;
}

void launch_kernel(const Queue& queue, const Launch& launch) {
  if (launch.tasks <= 0) return;
  const ContextScope scope(queue);
  const Arguments arguments(launch);
  const KernelNode& node = arguments.node();
  check(driver().launch(node.function, node.grid_x, 1, 1, node.block_x, 1, 1, node.shared_bytes, queue.stream,
                        node.arguments, nullptr),
        "launch a kernel");
  count_launches();
}

std::unique_ptr<Batch> make_graph(const Queue& queue, std::span<const Launch> launches) {
  if (std::none_of(launches.begin(), launches.end(), [](const Launch& launch) { return launch.tasks > 0; }))
    return nullptr;
  auto batch = std::make_unique<GraphBatch>(queue);
  batch->record(launches);
  return batch;
}

}  // namespace shoal::runtime::cuda
