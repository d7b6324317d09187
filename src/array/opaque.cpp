#include "array/opaque.hpp"

#include "array/gradient/hooks.hpp"
#include "array/queue/handover.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"
#include "runtime/intercept.hpp"
#include "support/fail.hpp"

namespace shoal::detail {

void submit_opaque(const std::shared_ptr<OpaqueWork>& work, std::initializer_list<AnyView> arrays) {
  if (is_in_loop()) refuse_while_recording(work->name());
  if (arrays.size() > OpaqueWork::most_arrays) internal_error("an opaque stage has too many arrays");
  const queue::Handover handover("a transform");
  std::array<void*, OpaqueWork::most_arrays> handles{};
  Event event{.kind = Event::Kind::opaque, .work = work};
  for (const AnyView& array : arrays) {
    const std::shared_ptr<Buffer>& buffer = Access::buffer(array);
    if (!is_whole(Access::selection(array), buffer->layout.shape)) {
      fail("{} needs all of {}, not a part of it", work->name(), buffer->describe());
    }
    if (!is_recording()) handles[event.operands.size()] = buffer->memory().handle;
    event.operands.push_back(make_read(buffer, Access::selection(array)));
  }
  const auto is_taped = [](const AnyView& array) { return is_varied(*Access::buffer(array)); };
  if (is_recording() || std::ranges::any_of(arrays, is_taped)) return submit(std::move(event));
  // With no plan, since a cached one would keep the work and its memory alive.
  runtime::Call call{.kind = runtime::Call::Kind::library, .name = work->name()};
  for (const AnyView& array : arrays) {
    Access::buffer(array)->mark_written();
    call.bytes += Access::buffer(array)->memory().bytes;
  }
  runtime::perform_call(Access::buffer(*arrays.begin())->backend, call, [&] {
    work->run({handles.data(), arrays.size()});
  });
}

}  // namespace shoal::detail
