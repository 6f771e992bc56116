// The general pass, for edges, interfaces and small grids.
//
// Each of a block's warps holds 64 x ROWS nodes in registers, 2 x ROWS to a thread, through all its sweeps. The rim that
// goes stale, one node a sweep, is not written. A thread keeps its columns' updates in registers unless
// they change within its rows.

#define WARPS 16  // at most
#define ROWS 5

__device__ inline double relax_node(const Update &c, double west, double east, double south, double north, double u,
                                    double load, double step) {
    double along_x = fma(c.west, west, c.east * east), along_y = fma(c.south, south, c.north * north);
    double next = relax(c, along_x, along_y, u, LOADED ? fma(c.load, load, 0.0) : c.load, step);
    return !EULER && __double_as_longlong(c.scale) == 0 ? u : next;
}

extern "C" __global__ void __launch_bounds__(32 * WARPS)
    tile(const Tile *tiles, Layout layout, const double *from, double *to, double step, double settled, Tally *tally,
         Table<Update> updates, const double *loads, int sweeps) {
    __shared__ double2 rims[2][WARPS][2][32];
    __shared__ Tally parts[WARPS];
    const Tile tile = tiles[blockIdx.x];
    const int lane = threadIdx.x % 32, warps = blockDim.x / 32, width = tile.width, height = tile.height;
    const int warp = __shfl_sync(WARP, threadIdx.x / 32, 0);  // so that the compiler knows that a warp branches as one
    // This thread's first node, counted from the first one written.
    const int x = 2 * lane - sweeps, y = ROWS * warp - sweeps;

    double u[ROWS][2] = {}, load[ROWS][2] = {};
    unsigned entry[ROWS][2] = {};
    bool uniform = true;
#pragma unroll
    for (int k = 0; k < 2; k++) {
        const int i = x + k < width + sweeps ? layout.wrap(tile.x + x + k) : -1;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const i64 j = tile.y + y + r;
            if (i >= 0 && y + r < height + sweeps && updates.has(j)) {
                u[r][k] = from[j * layout.pitch + i];
                if (LOADED) load[r][k] = loads[j * layout.pitch + i];
            }
            // Rows that do not matter borrow the updates of the nearest that does, which keeps their warp uniform.
            const i64 nearest = max(min(j, min(tile.y + height + sweeps, updates.end) - 1), updates.first);
            if (i >= 0) entry[r][k] = __ldg(updates.line(nearest) + i);
            uniform &= entry[r][k] == entry[0][k];
        }
    }
    uniform = __all_sync(WARP, uniform);
    Update c[2] = {updates.entries[entry[0][0]], updates.entries[entry[0][1]]};

    Count count;
    auto sweep = [&](int left, bool is_last) {
        double2(*rim)[2][32] = rims[left % 2];
        rim[warp][0][lane] = {u[0][0], u[0][1]};
        rim[warp][1][lane] = {u[ROWS - 1][0], u[ROWS - 1][1]};
        __syncthreads();
        if (y + ROWS <= -left || y >= height + left) return;
        const double2 above = rim[min(warp + 1, warps - 1)][0][lane];
        double2 south = rim[max(warp - 1, 0)][1][lane];
        auto row = [&](int r) {
            const double2 old = {u[r][0], u[r][1]}, north = r + 1 < ROWS ? double2{u[r + 1][0], u[r + 1][1]} : above;
            const double west = __shfl_up_sync(WARP, old.y, 1), east = __shfl_down_sync(WARP, old.x, 1);
            u[r][0] = relax_node(c[0], west, old.y, south.x, north.x, old.x, load[r][0], step);
            u[r][1] = relax_node(c[1], old.x, east, south.y, north.y, old.y, load[r][1], step);
            south = old;
#pragma unroll
            for (int k = 0; k < 2; k++)
                if (is_last && (unsigned)(x + k) < width && (unsigned)(y + r) < height) {
                    to[(tile.y + y + r) * layout.pitch + tile.x + x + k] = u[r][k];
                    count.add(k ? old.y : old.x, u[r][k], settled);
                }
        };
        if (uniform) {
#pragma unroll
            for (int r = 0; r < ROWS; r++) row(r);
        } else {
#pragma unroll
            for (int r = 0; r < ROWS; r++) c[0] = updates.entries[entry[r][0]], c[1] = updates.entries[entry[r][1]], row(r);
        }
    };
    for (int left = sweeps - 1; left > 0; left--) sweep(left, false);
    sweep(0, true);

    if (tally) {
        Tally part = warp_tally(count.widened());
        if (lane == 0) parts[warp] = part;
        __syncthreads();
        if (warp == 0) part = warp_tally(lane < warps ? parts[lane] : Tally{});
        if (threadIdx.x == 0) report(tally, part);
    }
}
