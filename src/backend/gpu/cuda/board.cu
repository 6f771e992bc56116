// How the threads of the general pass see their neighbours' nodes, as in opencl/board.cl. Within a warp they shuffle.

// Each warp's lowest and highest rows, in two copies that sweeps take in turn.
struct Board {
    double2 rims[2][TILE_WARPS][2][LANES];
};

INLINE void post(Board *board, int warp, int done, double u[WARP_ROWS][2]) {
    board->rims[done % 2][warp][0][LANE] = {u[0][0], u[0][1]};
    board->rims[done % 2][warp][1][LANE] = {u[WARP_ROWS - 1][0], u[WARP_ROWS - 1][1]};
    // Unlike __syncthreads(), this barrier may be reached from different places by different warps.
    asm volatile("barrier.sync 0;" ::: "memory");
}

INLINE double2 posted_below(Board *board, int warp, int done) { return board->rims[done % 2][max(warp - 1, 0)][1][LANE]; }

INLINE double2 posted_above(Board *board, int warp, int done) {
    return board->rims[done % 2][min(warp + 1, (int)blockDim.x / LANES - 1)][0][LANE];
}

INLINE double posted_west(Board *, int, int, double2 own) { return __shfl_up_sync(WARP, own.y, 1); }

INLINE double posted_east(Board *, int, int, double2 own) { return __shfl_down_sync(WARP, own.x, 1); }
