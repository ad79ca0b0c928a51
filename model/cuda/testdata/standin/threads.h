// Runs a CUDA kernel on the host, with a fiber for each thread of a block.
// A warp runs alone until it reaches a barrier, so a missing barrier gives wrong answers.

#include <setjmp.h>
#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>

#define REQUIRE(condition) \
  ((condition) ? void() : (fprintf(stderr, "stand-in libcuda: not true: %s\n", #condition), abort()))

#define __device__
#define __global__
#define __launch_bounds__(...)

struct alignas(8) uint2 {
  uint32_t x, y;
};

static struct {
  unsigned x;
} threadIdx, blockIdx;

static uint2 *shared_memory;

enum class Stop { kShuffle, kBarrier, kEnd };

struct Fiber {
  jmp_buf registers;  // swapcontext would make a system call at each switch
  bool started;
  Stop stop;
  int64_t offered[2];  // lanes are at most one shuffle apart
  unsigned shuffles;
  alignas(16) char stack[32 << 10];
};

static Fiber fibers[1024];
static jmp_buf scheduler;
static const std::function<void()> *kernel_body;

static void suspend(Stop stop) {
  Fiber &fiber = fibers[threadIdx.x];
  fiber.stop = stop;
  if (!_setjmp(fiber.registers)) _longjmp(scheduler, 1);
}

static void fiber_main() {
  for (;;) {
    (*kernel_body)();
    suspend(Stop::kEnd);
  }
}

static Stop resume(unsigned thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler)) return fibers[threadIdx.x].stop;
  Fiber &fiber = fibers[thread];
  if (fiber.started) _longjmp(fiber.registers, 1);
  fiber.started = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
  makecontext(&context, fiber_main, 0);
  setcontext(&context);
  abort();
}

static Stop run_warp(unsigned first) {
  for (;;) {
    const Stop stop = resume(first);
    for (unsigned lane = 1; lane < 32; lane++) REQUIRE(resume(first + lane) == stop);
    if (stop != Stop::kShuffle) return stop;
  }
}

static void run_block(unsigned block, unsigned threads, const std::function<void()> &body) {
  blockIdx.x = block;
  kernel_body = &body;
  for (Stop stop = Stop::kBarrier; stop != Stop::kEnd;) {
    stop = run_warp(0);
    for (unsigned first = 32; first < threads; first += 32) REQUIRE(run_warp(first) == stop);
  }
}

static void __syncthreads() { suspend(Stop::kBarrier); }

template <typename T>
static T __shfl_sync(unsigned mask, T value, int lane) {
  REQUIRE(mask == 0xffffffff);
  const unsigned turn = fibers[threadIdx.x].shuffles++ % 2;
  fibers[threadIdx.x].offered[turn] = value;
  suspend(Stop::kShuffle);
  return T(fibers[threadIdx.x / 32 * 32 + lane].offered[turn]);
}

template <typename T>
static T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return __shfl_sync(mask, value, (threadIdx.x % 32) ^ distance);
}

template <typename T>
static T __ldg(const T *address) {
  return *address;
}

static uint32_t atomicAdd(uint32_t *address, uint32_t value) { return (*address += value) - value; }
