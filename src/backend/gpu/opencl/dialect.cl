// What the shared kernels ask of a language, in OpenCL C 1.2. cuda/dialect.cu has the same names.
//
// No width of the hardware's is assumed: threads meet only in local memory, at barriers that all of them reach.

#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

typedef long i64;
typedef ulong u64;

// The memory of the whole device, and that of one block.
#define GLOBAL __global
#define SHARED __local
#define INLINE static inline __attribute__((always_inline))

#define THREAD ((unsigned)get_local_id(0))
#define BLOCK ((unsigned)get_group_id(0))
#define BLOCK_THREADS ((unsigned)get_local_size(0))
#define WAIT_FOR_BLOCK() barrier(CLK_LOCAL_MEM_FENCE)

// Begins a kernel, whose body has its parameter as `a`. entry.rs defines the two macros of each parameter.
#define KERNEL(Parameter)                                       \
    INLINE void body_of_##Parameter(const Parameter *a);        \
    __kernel void run_##Parameter(ARGUMENTS_OF_##Parameter) {   \
        RECEIVE_##Parameter;                                    \
        body_of_##Parameter(&received.parameter);               \
    }                                                           \
    INLINE void body_of_##Parameter(const Parameter *a)

// The same, for a body that also has the block's memory, as `shared`.
#define SHARING_KERNEL(Parameter, Shared)                                       \
    INLINE void body_of_##Parameter(const Parameter *a, SHARED Shared *shared); \
    __kernel void run_##Parameter(ARGUMENTS_OF_##Parameter) {                   \
        SHARED Shared shared;                                                   \
        RECEIVE_##Parameter;                                                    \
        body_of_##Parameter(&received.parameter, &shared);                      \
    }                                                                           \
    INLINE void body_of_##Parameter(const Parameter *a, SHARED Shared *shared)

// A value that no other thread of the launch writes.
#define READ(address) (*(address))
// A hint that the compiler should assume nothing of two doubles.
#define FORGET(first, second) (void)0

INLINE double2 pair(double x, double y) { return (double2)(x, y); }
INLINE u64 bits_of(double x) { return as_ulong(x); }
INLINE double from_bits(u64 bits) { return as_double(bits); }
// Rounded toward zero, and zero for NaN.
INLINE unsigned saturated(double x) { return x > 0 ? (unsigned)fmin(x, 4294967295.0) : 0; }
INLINE int lowest_bit(unsigned bits) { return 31 - clz(bits & -bits); }
// The larger of a word and the upper 32 bits of |x|.
INLINE unsigned larger_high_word(unsigned word, double x) { return max(word, (unsigned)(bits_of(fabs(x)) >> 32)); }

INLINE void add_atomically(GLOBAL u64 *sum, u64 term) { atom_add(sum, term); }
INLINE void raise_atomically(GLOBAL u64 *largest, u64 value) { atom_max(largest, value); }
INLINE void flag_atomically(GLOBAL unsigned *flags, unsigned more) { atomic_or(flags, more); }

INLINE int warp_number(void) { return THREAD / LANES; }
// True only if it holds in every lane, and if a warp may then take a path of its own to a barrier.
INLINE bool is_known_of_whole_warp(bool holds) { return false; }
// True if it holds in this lane. It may also be true because it holds in another, where lanes must branch as one.
INLINE bool spread_through_warp(bool holds) { return holds; }

// The value that another lane of the warp has, which this one can work out `otherwise`. All lanes must ask together.
#define FROM_LANE(lane, value, otherwise) (otherwise)

// Where a warp's values are folded into one. All the threads of a block must ask together, and only the first lane
// of each warp gets the answer.
typedef struct {
    u64 words[TILE_WARPS * LANES];
} Scratch;

// The words of this thread and of those that follow it.
INLINE SHARED u64 *pool(SHARED Scratch *scratch, u64 word) {
    WAIT_FOR_BLOCK();
    scratch->words[THREAD] = word;
    WAIT_FOR_BLOCK();
    return scratch->words + THREAD;
}

// By a tree, in which each lane of the lower half adds the same lane of the upper.
INLINE double warp_sum(SHARED Scratch *scratch, double value) {
    SHARED u64 *words = pool(scratch, bits_of(value));
    if (THREAD % LANES != 0) return 0.0;
    for (int apart = LANES / 2; apart > 0; apart /= 2)
        for (int k = 0; k < apart; k++) words[k] = bits_of(from_bits(words[k]) + from_bits(words[k + apart]));
    return from_bits(words[0]);
}

INLINE u64 warp_count(SHARED Scratch *scratch, u64 value) {
    SHARED u64 *words = pool(scratch, value);
    if (THREAD % LANES != 0) return 0;
    for (int k = 1; k < LANES; k++) value += words[k];
    return value;
}

INLINE u64 warp_max(SHARED Scratch *scratch, u64 value) {
    SHARED u64 *words = pool(scratch, value);
    if (THREAD % LANES != 0) return 0;
    for (int k = 1; k < LANES; k++) value = max(value, words[k]);
    return value;
}
