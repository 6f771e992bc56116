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

// One thread's share of a tally. The magnitude is the high word of the largest value, which orders as a float does.
struct Count {
    unsigned unsettled = 0;
    float magnitude = 0;
    u64 change = 0;

    __device__ void add(double before, double after, double settled) {
        const double size = fabs(after - before);
        unsettled += !(size <= settled);
        change = max(change, (u64)__double_as_longlong(size));
        magnitude = fmaxf(magnitude, fabsf(__int_as_float(__double2hiint(after))));
    }

    __device__ Tally widened() const { return {unsettled, change, (u64)__float_as_uint(magnitude) << 32}; }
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
