// The fast pass, for the inside of a material.
//
// A warp streams down a strip 128 columns wide, four to a lane. It keeps two rows of each of the DEPTH
// time levels in registers, and gets its west and east neighbours by shuffle. Rows come and go through
// shared memory, so that global loads run far ahead and every access is coalesced. The levels take 192 of
// a thread's 255 registers, so the update is a parameter, which needs none.

#ifndef GROUP
#define GROUP 2   // rows moved together
#endif
#ifndef STAGES
#define STAGES 8  // groups in flight
#endif

__device__ inline void fetch(double2 *to, const double2 *from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from)
                 : "memory");
#else
    *to = *from;
#endif
}

// Closes a group of fetches, and waits until fewer than STAGES groups are in flight.
__device__ inline void await_oldest() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(STAGES - 1) : "memory");
#endif
    __syncwarp();
}

extern "C" __global__ void __launch_bounds__(32, 8)
    stream(const Tile *tiles, Layout layout, const double *from, double *to, double step, u64 settled, Tally *tally,
           const Update c) {
    __shared__ double2 ring[STAGES * GROUP][64];
    const Tile tile = tiles[blockIdx.x];
    const unsigned lane = threadIdx.x, height = tile.height, width = tile.width, rows = height + 2 * DEPTH;
    const i64 pitch = layout.pitch / 2;
    // Where this lane reads input row n.
    i64 at = (tile.y - DEPTH) * pitch + (tile.x - DEPTH) / 2 + lane;
    auto written = [&](unsigned column) { return column - DEPTH < width; };
    auto fetch_group = [&](unsigned n, unsigned ahead) {
#pragma unroll
        for (int r = 0; r < GROUP; r++)
#pragma unroll
            for (int half = 0; half < 64; half += 32)
                if (n + ahead + r < rows && 2 * (lane + half) < width + 2 * DEPTH)
                    fetch(&ring[(n + ahead) % (STAGES * GROUP) + r][lane + half],
                          (const double2 *)from + at + (ahead + r) * pitch + half);
        await_oldest();
    };

    for (int stage = 0; stage < STAGES - 1; stage++) fetch_group(0, stage * GROUP);
    double south[DEPTH][4] = {}, centre[DEPTH][4] = {};
    Count count;
    for (unsigned n = 0; n < rows; n += GROUP, at += GROUP * pitch) {
        fetch_group(n, (STAGES - 1) * GROUP);
        double2(*group)[64] = ring + n % (STAGES * GROUP);
#pragma unroll
        for (int r = 0; r < GROUP; r++) {
            const double2 left = group[r][2 * lane], right = group[r][2 * lane + 1];
            double north[4] = {left.x, left.y, right.x, right.y};
#pragma unroll
            for (int level = 0; level < DEPTH; level++) {
                double *u = centre[level];
                const double row[6] = {__shfl_up_sync(WARP, u[3], 1), u[0], u[1], u[2], u[3], __shfl_down_sync(WARP, u[0], 1)};
#pragma unroll
                for (int k = 0; k < 4; k++) {
                    const double next = relax(c, row[k] + row[k + 2], south[level][k] + north[k], row[k + 1], c.load, step);
                    south[level][k] = row[k + 1], u[k] = north[k], north[k] = next;
                }
            }
            // Input row n completes output row n - 2 DEPTH.
#pragma unroll
            for (int k = 0; k < 4; k++)
                if (MEASURE) count.add(n + r - 2 * DEPTH < height, south[DEPTH - 1][k], north[k], settled);
            group[r][2 * lane] = {north[0], north[1]};
            group[r][2 * lane + 1] = {north[2], north[3]};
        }
        __syncwarp();
#pragma unroll
        for (int r = 0; r < GROUP; r++)
#pragma unroll
            for (int half = 0; half < 64; half += 32)
                if (n + r - 2 * DEPTH < height && written(2 * (lane + half)))
                    ((double2 *)to)[at + (r - DEPTH) * pitch + half] = group[r][lane + half];
    }
    if (MEASURE) {
        const Tally total = warp_tally(written(4 * lane) ? count.widened() : Tally{});
        if (lane == 0) report(tally, total);
    }
}
