// The default network of package quant in one kernel: a block takes 16 places from
// embedding rows to winners, and keeps their activations in shared memory.
// Without __CUDACC__ it compiles for the host, where the tests run it.

#include <stdint.h>

// arguments.go mirrors these constants and structures.
constexpr int kPlaces = 16;  // for each block, which has a warp for each
constexpr int kLanes = 32;
constexpr int kThreads = kPlaces * kLanes;
constexpr int kAlign = 32;  // divides every width
constexpr int kTile = 8;    // outputs of one tensor-core product
constexpr int kShift = 12;
constexpr int kInputZero = 128;
constexpr unsigned kWholeWarp = 0xffffffff;

struct Embedding {
  const uint32_t *table;
  const int32_t *multipliers;
  int32_t width, last_multiplier;
};

struct Layer {
  const uint2 *weights;  // [output / kTile][input / kAlign][kTile][kAlign] bytes
  const int32_t *biases, *multipliers;
  int32_t inputs, outputs;
};

struct Place {
  int32_t name_start, context_start, name_rows, context_rows, floor, limit;
};

struct alignas(8) Winner {
  int32_t tag, logit;
};

struct alignas(8) Span {
  uint32_t start, count;
};

struct Arguments {
  Embedding name, context;
  Layer hidden, output;
  const Place *places;
  const int32_t *rows;
  uint32_t *claimed;    // winners so far, over all blocks
  int64_t *candidates;  // [place][tags]
  Span *spans;          // in host memory
  Winner *winners;      // in host memory
  int32_t place_count, tags, winner_capacity;
};

#ifdef __CUDACC__
extern "C" __device__ const char source_digest[] = SOURCE_DIGEST;
extern __shared__ uint2 shared_memory[];
#endif

// Adds the products of four unsigned and four signed bytes.
__device__ inline int32_t add_products(uint32_t activations, uint32_t weights, int32_t sum) {
#ifdef __CUDA_ARCH__
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(activations), "r"(weights));
#else
  for (int bit = 0; bit < 32; bit += 8) {
    sum = int32_t(uint32_t(sum) + uint8_t(activations >> bit) * int8_t(weights >> bit));
  }
#endif
  return sum;
}

// Adds to a kPlaces × kTile tile the products over kAlign inputs. A lane holds
// sums[i] for place lane/4 + i/2*8 and output lane%4*2 + i%2, as mma.m16n8k32 does.
// upper and lower are the inputs of the lane's two places.
__device__ inline void multiply_tile(int32_t (&sums)[4], const uint2 *upper, const uint2 *lower,
                                     const uint2 *weights, int lane) {
#if __CUDA_ARCH__ >= 800
  // The instruction wants inputs 4n..4n+3 and 4n+16..4n+19 from lane%4 = n. Taking
  // 8n..8n+7 of both operands instead gives the same sum with half the loads.
  const uint2 a = upper[lane % 4], b = lower[lane % 4], w = __ldg(weights + lane);
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a.x), "r"(b.x), "r"(a.y), "r"(b.y), "r"(w.x), "r"(w.y));
#else
#pragma unroll
  for (int i = 0; i < 4; i++) {
    for (int k = 0; k < 4; k++) {
      const uint2 a = (i < 2 ? upper : lower)[k], w = weights[(lane % 4 * 2 + i % 2) * 4 + k];
      sums[i] = add_products(a.y, w.y, add_products(a.x, w.x, sums[i]));
    }
  }
#endif
}

// Unsigned arithmetic wraps as Go's does.
__device__ inline int32_t rescale(uint32_t sum, uint32_t multiplier, uint32_t rounding) {
  return int32_t(sum * multiplier + rounding) >> kShift;
}

__device__ inline uint8_t saturate_byte(int32_t value) { return value < 0 ? 0 : value > 255 ? 255 : value; }

// An odd multiple of 32 bytes puts neighbouring places in different banks.
__device__ inline int stride_of(int width) { return width | kAlign; }

// A warp sums the last byte of each row of one place's name.
__device__ inline int32_t sum_gates(const Embedding &e, const int32_t *rows, int count, int lane) {
  const size_t words = e.width / 4;
  uint32_t sum = 0;
  for (int i = lane; i < count; i += kLanes) {
    sum = add_products(1u << 24, __ldg(e.table + __ldg(rows + i) * words + words - 1), sum);
  }
  for (int distance = 1; distance < kLanes; distance *= 2) sum += __shfl_xor_sync(kWholeWarp, sum, distance);
  return int32_t(sum) > 1 ? int32_t(sum) : 1;
}

// A warp sums the rows of one place: four rows at a time, 32 bytes of each.
__device__ inline void embed(const Embedding &e, const int32_t *rows, int count, int32_t divisor, uint8_t *inputs, int lane) {
  const int32_t multiplier = e.multipliers[count < e.last_multiplier ? count : e.last_multiplier] / divisor;
  const size_t words = e.width / 4;
  for (size_t word = lane % 8; word < words; word += 8) {
    int32_t sums[4] = {};
#pragma unroll 4
    for (int i = lane / 8; i < count; i += 4) {
      const uint32_t bytes = __ldg(e.table + __ldg(rows + i) * words + word);
#pragma unroll
      for (int b = 0; b < 4; b++) sums[b] = add_products(1u << 8 * b, bytes, sums[b]);
    }
#pragma unroll
    for (int b = 0; b < 4; b++) {
      uint32_t sum = sums[b];
      sum += __shfl_xor_sync(kWholeWarp, sum, 8);
      sum += __shfl_xor_sync(kWholeWarp, sum, 16);
      if (b == lane / 8) inputs[word * 4 + b] = saturate_byte(rescale(sum, multiplier, 1 << (kShift - 1)) + kInputZero);
    }
  }
}

struct Nothing {
  __device__ int32_t operator()(int, int) const { return 0; }
};

// The block applies a layer to its places, each warp to kAlign outputs at a time.
// Each sum also gets extra(place, output).
template <typename Emit, typename Extra = Nothing>
__device__ inline void apply(const Layer &layer, const uint8_t *inputs, int warp, int lane, Emit emit, Extra extra = {}) {
  constexpr int kTiles = kAlign / kTile;
  const int stride = stride_of(layer.inputs), steps = layer.inputs / kAlign;
  const uint2 *upper = reinterpret_cast<const uint2 *>(inputs + lane / 4 * stride);
  const uint2 *lower = reinterpret_cast<const uint2 *>(inputs + (lane / 4 + 8) * stride);
  for (int first = warp * kAlign; first < layer.outputs; first += kPlaces * kAlign) {
    const uint2 *weights = layer.weights + size_t(first / kTile) * steps * kLanes;
    int32_t sums[kTiles][4] = {};
#pragma unroll 2
    for (int step = 0; step < steps; step++) {
#pragma unroll
      for (int tile = 0; tile < kTiles; tile++) {
        multiply_tile(sums[tile], upper + step * 4, lower + step * 4, weights + (tile * steps + step) * kLanes, lane);
      }
    }
#pragma unroll
    for (int tile = 0; tile < kTiles; tile++) {
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const int output = first + tile * kTile + lane % 4 * 2 + i % 2, place = lane / 4 + i / 2 * 8;
        const uint32_t sum = uint32_t(sums[tile][i]) + __ldg(layer.biases + output) + extra(place, output);
        emit(place, output, rescale(sum, __ldg(layer.multipliers + output), 0));
      }
    }
  }
}

// A better candidate has a larger key: the higher logit, then the lower tag.
__device__ inline int64_t key_of(int32_t tag, int32_t logit) { return logit * (int64_t(1) << 32) + ~uint32_t(tag); }

// A warp writes the best candidates in order, finding each as the best below the last.
__device__ inline void rank(const int64_t *candidates, int count, Winner *winners, int wanted, int lane) {
  int64_t last = INT64_MAX;
  for (int position = 0; position < wanted; position++) {
    int64_t best = INT64_MIN;
    for (int i = lane; i < count; i += kLanes) {
      if (candidates[i] < last && candidates[i] > best) best = candidates[i];
    }
    for (int distance = kLanes / 2; distance > 0; distance /= 2) {
      const int64_t other = __shfl_xor_sync(kWholeWarp, best, distance);
      if (other > best) best = other;
    }
    if (lane == 0) winners[position] = Winner{int32_t(~best), int32_t(best >> 32)};
    last = best;
  }
}

// Selection is what a block knows of one place's winners.
struct Selection {
  int32_t floor;
  uint32_t candidates;
};

// The block applies the output layer, and each warp writes the winners of place `index`.
__device__ inline void choose_winners(const Arguments &a, const uint8_t *hidden, Selection *selections, int index,
                                      int limit, int warp, int lane) {
  int64_t *candidates = a.candidates + size_t(blockIdx.x) * kPlaces * a.tags;
  apply(a.output, hidden, warp, lane, [&](int p, int tag, int32_t logit) {
    if (logit >= selections[p].floor && tag < a.tags) {
      candidates[size_t(p) * a.tags + atomicAdd(&selections[p].candidates, 1u)] = key_of(tag, logit);
    }
  });
  __syncthreads();

  if (index >= a.place_count) return;
  const int count = selections[warp].candidates, wanted = count < limit ? count : limit;
  uint32_t start = 0;
  if (lane == 0) {
    start = atomicAdd(a.claimed, uint32_t(wanted));
    a.spans[index] = Span{start, uint32_t(wanted)};
  }
  start = __shfl_sync(kWholeWarp, start, 0);
  // The host sees from the span that the winners did not fit, and sends fewer places.
  if (start + wanted <= uint32_t(a.winner_capacity)) {
    rank(candidates + size_t(warp) * a.tags, count, a.winners + start, wanted, lane);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 2) score(const Arguments a) {
  const int warp = threadIdx.x / kLanes, lane = threadIdx.x % kLanes;
  const int input_stride = stride_of(a.hidden.inputs), hidden_stride = stride_of(a.hidden.outputs);
  Selection *selections = reinterpret_cast<Selection *>(shared_memory);
  uint8_t *inputs = reinterpret_cast<uint8_t *>(selections + kPlaces);
  uint8_t *hidden = inputs + kPlaces * input_stride;

  // A warp past the last place computes an empty one, whose floor no logit reaches.
  const int index = blockIdx.x * kPlaces + warp;
  const Place place = index < a.place_count ? a.places[index] : Place{0, 0, 0, 0, INT32_MAX, 0};
  if (lane == 0) selections[warp] = Selection{place.floor, 0};
  const int32_t gates = sum_gates(a.name, a.rows + place.name_start, place.name_rows, lane);
  embed(a.name, a.rows + place.name_start, place.name_rows, gates, inputs + warp * input_stride, lane);
  embed(a.context, a.rows + place.context_start, place.context_rows, 1, inputs + warp * input_stride + a.name.width, lane);
  __syncthreads();

  apply(a.hidden, inputs, warp, lane,
        [&](int p, int unit, int32_t value) { hidden[p * hidden_stride + unit] = saturate_byte(value); });
  __syncthreads();
  choose_winners(a, hidden, selections, index, place.limit, warp, lane);
}
