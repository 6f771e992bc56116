// The operator at one node, and the two ways in which kernels share out a grid.

struct __align__(16) Equation {
    double links[8], leak, inverse;

    __device__ double diagonal() const {
        return (((links[0] + links[1]) + (links[2] + links[3])) + ((links[4] + links[5]) + (links[6] + links[7]))) + leak;
    }
};

// The columns west and east of a node. Beyond an edge the link is zero, so the node itself will do.
struct Beside {
    int west, east;

    __device__ Beside(const Layout &layout, int i) {
        const int last = layout.columns - 1;
        west = i > 0 ? i - 1 : layout.periodic ? last : i;
        east = i < last ? i + 1 : layout.periodic ? 0 : i;
    }
};

// (A x) at node (i, j), in the order of cpu/rows.rs.
template <bool CORNERS>
__device__ inline double product(const Equation &a, const Layout &layout, const double *__restrict__ x, int i, i64 j) {
    const double *row = x + j * layout.pitch, *below = row - layout.pitch, *above = row + layout.pitch;
    const Beside at(layout, i);
    const double u = row[i];
    double even = fma(a.links[2], u - below[i], fma(a.links[0], u - row[at.west], a.leak * u));
    double odd = fma(a.links[3], u - above[i], fma(a.links[1], u - row[at.east], 0.0));
    if (CORNERS) {
        even = fma(a.links[6], u - above[at.west], fma(a.links[4], u - below[at.west], even));
        odd = fma(a.links[7], u - above[at.east], fma(a.links[5], u - below[at.east], odd));
    }
    return even + odd;
}

// Calls visit(i, j, offset) for each node. A block takes blockDim.x columns of BAND rows.
template <class Visit> __device__ inline void each_node(const Layout &layout, Visit visit) {
    const unsigned across = (layout.columns + blockDim.x - 1) / blockDim.x;
    const i64 i = blockIdx.x % across * (i64)blockDim.x + threadIdx.x, first = layout.first + blockIdx.x / across * (i64)BAND;
    if (i >= layout.columns) return;
    if (first + BAND <= layout.end) {
#pragma unroll
        for (int r = 0; r < BAND; r++) visit(i, first + r, (first + r) * layout.pitch + i);
    } else {
        for (i64 j = first; j < layout.end; j++) visit(i, j, j * layout.pitch + i);
    }
}

// Adds a double to an exact sum, as Exact::add does.
__device__ inline void add_exactly(u64 *digits, double term) {
    const u64 bits = size_bits(term);
    const int exponent = bits >> 52, place = max(exponent, 1) - 1, shift = place % 32;
    if (exponent == 2047) return (void)atomicAdd(digits + 67, 1ull);
    const u64 mantissa = (bits & 0xfffffffffffffull) | (u64)(exponent > 0) << 52, high = mantissa >> (32 - shift);
    const u64 parts[3] = {(mantissa << shift) & 0xffffffffull, high & 0xffffffffull, high >> 32};
    for (int k = 0; k < 3; k++) atomicAdd(digits + place / 32 + k, term < 0 ? -parts[k] : parts[k]);
}

// A lane's share of a row's sum and maximum.
struct Share {
    double sum = 0;
    u64 largest = 0;

    __device__ void add(double a, double b) { sum = fma(a, b, sum); }
    __device__ void watch(double value) { largest = max(largest, size_bits(value)); }
};

// Calls visit(i, j, offset, share) for each node, a warp to a row. A tree folds each row, in the order of
// sum.rs; the rows then add up exactly, so the order of the blocks cannot matter.
template <class Visit> __device__ inline void reduce(const Layout &layout, Totals *totals, Visit visit) {
    const i64 j = layout.first + (blockIdx.x * (i64)blockDim.x + threadIdx.x) / 32;
    if (j >= layout.end) return;
    Share share;
#pragma unroll 4
    for (unsigned i = threadIdx.x % 32; i < layout.columns; i += 32) visit(i, j, j * layout.pitch + i, share);
    const double sum = warp_sum(share.sum);
    const u64 largest = warp_max(share.largest);
    if (threadIdx.x % 32 == 0) add_exactly(totals->digits, sum), atomicMax(&totals->max, largest);
}
