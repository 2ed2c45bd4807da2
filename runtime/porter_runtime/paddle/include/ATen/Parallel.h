// Paddle exports no thread pool, so the whole range runs on the calling thread.
#pragma once

#include <cstdint>

namespace at {

template <class Body>
void parallel_for(int64_t begin, int64_t end, int64_t /* grain_size */, const Body& body) {
  if (begin < end) body(begin, end);
}

inline int get_num_threads() { return 1; }

inline int get_thread_num() { return 0; }

}  // namespace at
