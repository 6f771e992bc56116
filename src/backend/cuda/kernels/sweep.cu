// What the two sweep kernels share. EULER and LOADED are 0 or 1, and DEPTH is the sweeps in a full pass.

struct __align__(16) Update {
    double west, east, south, north, ratio, scale, centre, load;
};

// A rectangle of nodes to write.
struct Tile {
    i64 x, y, width, height;
};

// A node's new value, from its weighted sums along each axis.
__device__ inline double relax(const Update &c, double along_x, double along_y, double u, double heat, double step) {
    double sum = fma(c.ratio, along_x, along_y);
    return EULER ? fma(step, fma(c.scale, fma(c.centre, u, sum), heat), u) : fma(c.scale, sum, heat);
}

// One thread's share of a tally.
struct Count {
    unsigned unsettled = 0, magnitude = 0;
    u64 change = 0;

    __device__ void add(bool counts, double before, double after, u64 settled) {
        u64 size = size_bits(after - before);
        if (counts) {
            unsettled += size > settled;
            change = max(change, size);
            magnitude = max(magnitude, __double2hiint(after) & 0x7fffffff);
        }
    }

    __device__ Tally widened() const { return {unsettled, change, (u64)magnitude << 32}; }
};

// The tally of a whole warp, in its first lane.
__device__ inline Tally warp_tally(Tally mine) {
    return {warp_sum(mine.unsettled), warp_max(mine.change), warp_max(mine.magnitude)};
}

__device__ inline void report(Tally *total, Tally part) {
    atomicAdd(&total->unsettled, part.unsettled);
    atomicMax(&total->change, part.change);
    atomicMax(&total->magnitude, part.magnitude);
}
