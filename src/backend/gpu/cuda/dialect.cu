// What the shared kernels ask of a language, in CUDA. opencl/dialect.cl has the same names, and says what they mean.

typedef long long i64;
typedef unsigned long long u64;

#define GLOBAL
#define SHARED
#define INLINE __device__ __forceinline__

#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#define BLOCK_THREADS blockDim.x
#define WAIT_FOR_BLOCK() __syncthreads()

#define KERNEL(Parameter)                                                                     \
    INLINE void body_of_##Parameter(const Parameter *a);                                      \
    extern "C" __global__ void run_##Parameter(const Parameter a) { body_of_##Parameter(&a); } \
    INLINE void body_of_##Parameter(const Parameter *a)

// A module whose blocks are large sets BOUNDS, so that their registers fit.
#ifndef BOUNDS
#define BOUNDS
#endif
#define SHARING_KERNEL(Parameter, Shared)                                \
    INLINE void body_of_##Parameter(const Parameter *a, Shared *shared); \
    extern "C" __global__ void BOUNDS run_##Parameter(const Parameter a) { \
        __shared__ Shared shared;                                        \
        body_of_##Parameter(&a, &shared);                                \
    }                                                                    \
    INLINE void body_of_##Parameter(const Parameter *a, Shared *shared)

#define READ(address) __ldg(address)
#define FORGET(first, second) asm volatile("" : "+d"(first), "+d"(second))

INLINE double2 pair(double x, double y) { return {x, y}; }
INLINE u64 bits_of(double x) { return __double_as_longlong(x); }
INLINE double from_bits(u64 bits) { return __longlong_as_double(bits); }
INLINE unsigned saturated(double x) { return __double2uint_rz(x); }
INLINE int lowest_bit(unsigned bits) { return __ffs(bits) - 1; }

// A high word orders as a float does, and so takes one instruction.
INLINE unsigned larger_high_word(unsigned word, double x) {
    return __float_as_uint(fmaxf(__uint_as_float(word), fabsf(__int_as_float(__double2hiint(x)))));
}

INLINE void add_atomically(u64 *sum, u64 term) { atomicAdd(sum, term); }
INLINE void raise_atomically(u64 *largest, u64 value) { atomicMax(largest, value); }
INLINE void flag_atomically(unsigned *flags, unsigned more) { atomicOr(flags, more); }

constexpr unsigned WARP = 0xffffffffu;

// By a shuffle, so that the compiler knows that a warp branches as one.
INLINE int warp_number() { return __shfl_sync(WARP, threadIdx.x / LANES, 0); }
INLINE bool is_known_of_whole_warp(bool holds) { return __all_sync(WARP, holds); }
INLINE bool spread_through_warp(bool holds) { return __any_sync(WARP, holds); }

#define FROM_LANE(lane, value, otherwise) __shfl_sync(WARP, value, lane)

// Shuffles need none.
struct Scratch {};

INLINE double warp_sum(Scratch *, double value) {
    for (int apart = LANES / 2; apart > 0; apart /= 2) value += __shfl_down_sync(WARP, value, apart);
    return value;
}

INLINE u64 warp_count(Scratch *, u64 value) {
    for (int apart = LANES / 2; apart > 0; apart /= 2) value += __shfl_down_sync(WARP, value, apart);
    return value;
}

INLINE u64 warp_max(Scratch *, u64 value) {
    for (int apart = LANES / 2; apart > 0; apart /= 2) value = max(value, __shfl_down_sync(WARP, value, apart));
    return value;
}
