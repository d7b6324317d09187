#pragma once

/// All that a kernel sees of the mock GPU. Each kernel includes it, so it needs no other header.
struct MockThread {
  struct Place {
    unsigned x;
  };

  Place thread, block, threads, blocks;
  unsigned char* shared;

  /// `line` tells the places in the source apart.
  virtual void meet_block(int line) = 0;
  /// Shows `bits` to the warp, and returns those of the lane `distance` further on, or its own if there is none.
  virtual unsigned long long shuffle(unsigned long long bits, int distance, int line) = 0;
  virtual void start_copy(unsigned shared_offset, const void* from, int bytes) = 0;
  virtual void commit_copies() = 0;
  virtual void wait_for_copies(int pending_groups) = 0;

 protected:
  ~MockThread() = default;
};

/// What a kernel's library exports, as `mock_kernel`.
struct MockKernel {
  void (*run)(const unsigned long long* words);
  int words;
  int most_threads;
  bool has_meetings;  ///< Of a block or a warp.
  bool flushes_subnormals;
  MockThread** current;
};
