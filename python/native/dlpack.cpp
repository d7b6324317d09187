// Lending and borrowing memory by DLPack, and keeping order with the streams of other CUDA libraries.
#include <algorithm>
#include <map>

#include "array/access.hpp"
#include "native.hpp"
#include "runtime/cuda/driver.hpp"
#include "support/fail.hpp"

namespace shoal::python {
namespace {

using detail::Access;

// The layouts of DLPack 1.0.

struct ElementType {
  std::uint8_t code, bits;
  std::uint16_t lanes = 1;
  friend bool operator==(ElementType, ElementType) = default;
};
/// In the order of DType.
constexpr std::array<ElementType, 5> element_types{{{6, 8}, {0, 32}, {0, 64}, {2, 32}, {2, 64}}};

struct Tensor {
  void* data;
  std::int32_t device_kind, device_number;
  std::int32_t rank;
  ElementType type;
  std::int64_t* shape;
  std::int64_t* strides;  ///< In elements; null if dense.
  std::uint64_t byte_offset;
};

struct Unversioned {
  static constexpr const char* fresh = "dltensor";
  static constexpr const char* used = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  static constexpr const char* fresh = "dltensor_versioned";
  static constexpr const char* used = "used_dltensor_versioned";
  static constexpr std::uint64_t read_only = 1, copied = 2;

  std::uint32_t major = 1, minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

/// Borrowed memory, which goes back to its owner after the last view, program and queued kernel is done with it.
struct Loan {
  std::shared_ptr<void> owner;
  std::shared_ptr<detail::Buffer> buffer;
};

template <class Managed>
RuntimeView take(nb::handle capsule, Managed* managed, const Device& device) {
  const Tensor& tensor = managed->tensor;
  const auto* type = std::ranges::find(element_types, tensor.type);
  if (type == element_types.end()) {
    throw nb::type_error("Shoal's arrays hold float32, float64, int32, int64 or bool; convert this one first");
  }
  const Shape shape(Lengths(tensor.shape, tensor.shape + tensor.rank));
  const Shape strides(tensor.strides != nullptr ? Lengths(tensor.strides, tensor.strides + tensor.rank) : Lengths());
  void* first = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  const RuntimeView view = RuntimeView::borrow(first, static_cast<DType>(type - element_types.begin()), shape,
                                               strides.empty() ? nullptr : &strides, device);

  PyCapsule_SetName(capsule.ptr(), Managed::used);
  const auto give_back = [](Managed* lent) {
    if (lent->deleter != nullptr && Py_IsInitialized() != 0) lent->deleter(lent);
  };
  const auto loan = std::make_shared<Loan>(Loan{std::shared_ptr<Managed>(managed, give_back), Access::buffer(view)});
  return Access::view({loan, loan->buffer.get()}, Access::selection(view));
}

/// Null if the capsule holds something else, or has been used.
template <class Managed>
Managed* contents(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::fresh) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::fresh));
}

/// The view, and whether it may be written.
nb::tuple from_capsule(nb::handle capsule, const Device& device) {
  if (auto* old = contents<Unversioned>(capsule.ptr())) return nb::make_tuple(take(capsule, old, device), true);
  auto* managed = contents<Versioned>(capsule.ptr());
  if (managed == nullptr || managed->major != 1) throw nb::buffer_error("__dlpack__ gave no fresh tensor of DLPack 1");
  const bool writable = (managed->flags & Versioned::read_only) == 0;
  return nb::make_tuple(take(capsule, managed, device), writable);
}

template <class Managed>
nb::object lend(const RuntimeView& view, int device_kind, int device_number, Managed managed) {
  struct Lent {
    RuntimeView view;
    Shape shape, strides;
    Managed managed;
  };
  auto lent = std::make_unique<Lent>(Lent{view, view.shape(), view.strides(), managed});
  const ElementType type = element_types[static_cast<std::size_t>(view.dtype())];
  lent->managed.tensor = {
      view.hand_out(), device_kind, device_number, view.rank(), type, &lent->shape[0], &lent->strides[0], 0};
  lent->managed.context = lent.get();
  lent->managed.deleter = [](Managed* self) { delete static_cast<Lent*>(self->context); };

  PyObject* capsule = PyCapsule_New(&lent->managed, Managed::fresh, [](PyObject* dying) {
    if (auto* untaken = contents<Managed>(dying)) untaken->deleter(untaken);
  });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = lent.release();
  return nb::steal(capsule);
}

nb::object to_capsule(const RuntimeView& view, int device_kind, int device_number, bool versioned, bool read_only,
                      bool copied) {
  raise_if_loop_was_left();
  // From now on it may be written unseen, so the expressions that are built on it can't be trusted.
  if (!Access::buffer(view)->pinned()) Access::buffer(view)->mark_written();
  if (!versioned) return lend(view, device_kind, device_number, Unversioned{});
  const std::uint64_t flags = (read_only ? Versioned::read_only : 0) | (copied ? Versioned::copied : 0);
  return lend(view, device_kind, device_number, Versioned{.flags = flags});
}

namespace cuda = runtime::cuda;

std::uintptr_t stream_of(const Device& device) {
  return reinterpret_cast<std::uintptr_t>(cuda::queue_of(Access::backend(device)).stream);
}

/// Work queued on `later` from now on waits for what is on `earlier` now. The host does not wait.
void order_streams(const Device& device, std::uintptr_t earlier, std::uintptr_t later) {
  static std::map<cuda::Context, cuda::Event> events;  // The GIL guards them.
  const cuda::Queue& queue = cuda::queue_of(Access::backend(device));
  const cuda::ContextScope scope(queue);
  cuda::Event& event = events[queue.context];
  if (event == nullptr) cuda::check(cuda::driver().event_create(&event, cuda::event_without_timing), "make an event");
  cuda::check(cuda::driver().event_record(event, reinterpret_cast<cuda::Stream>(earlier)), "mark a stream");
  cuda::check(cuda::driver().stream_wait_for_event(reinterpret_cast<cuda::Stream>(later), event, 0),
              "make one stream wait for another");
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("from_capsule", from_capsule);
  module.def("to_capsule", to_capsule);
  module.def("stream_of", stream_of);
  module.def("order_streams", order_streams);
}

}  // namespace shoal::python
