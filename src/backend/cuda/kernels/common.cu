// What every kernel shares. The structs mirror those of stencil.rs and of the Rust files one folder up.
// Compiled with --fmad=false: the only fused operations are the fma() calls, as on the CPU.

typedef long long i64;
typedef unsigned long long u64;

#define WARP 0xffffffffu

// The rows [first, end) of a grid. Fields are passed as the address of their row 0.
struct Layout {
    i64 pitch, columns, periodic, first, end;

    // The column that i stands for, or -1 beyond an edge.
    __device__ int wrap(i64 i) const {
        if (i >= 0 && i < columns) return i;
        if (!periodic) return -1;
        const unsigned past = (unsigned)(i < 0 ? -1 - i : i) % (unsigned)columns;
        return i < 0 ? columns - 1 - past : past;
    }
};

// A pattern: each row names a line, and each line names an entry for every column. Entry 0 is the default.
template <class T> struct Table {
    const T *entries;
    const unsigned *lines, *line_of_row;
    i64 columns, first, end;

    __device__ bool has(i64 j) const { return j >= first && j < end; }
    __device__ const unsigned *line(i64 j) const { return lines + __ldg(line_of_row + (j - first)) * columns; }
    __device__ const T &at(int i, i64 j) const { return entries[__ldg(line(j) + i)]; }
};

// Where reductions add up across blocks. The digits are those of an exact sum, as in sum.rs.
struct Totals {
    u64 digits[68], max;
};

struct Tally {
    u64 unsettled, change, magnitude;
};

__device__ inline u64 size_bits(double x) { return __double_as_longlong(x) & 0x7fffffffffffffffull; }

__device__ inline u64 warp_max(u64 value) {
    for (int half = 16; half > 0; half /= 2) value = max(value, __shfl_down_sync(WARP, value, half));
    return value;
}

template <class T> __device__ inline T warp_sum(T value) {
    for (int half = 16; half > 0; half /= 2) value += __shfl_down_sync(WARP, value, half);
    return value;
}
