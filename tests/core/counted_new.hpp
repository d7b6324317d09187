#pragma once

#include <cstdint>

namespace shoal::test {

/// How often this thread has called operator new, which the test program replaces.
std::int64_t news_on_this_thread();

}  // namespace shoal::test
