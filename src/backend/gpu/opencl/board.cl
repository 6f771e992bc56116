// How the threads of the general pass see their neighbours' nodes: each posts its own before a sweep.
// At the rim of a block, which is stale, any node will do.

// The first and the second column of each thread.
typedef struct {
    double nodes[2][TILE_WARPS * WARP_ROWS][LANES];
} Board;

// Returns when the whole block has posted. `done` counts the sweeps so far.
INLINE void post(SHARED Board *board, int warp, int done, double u[WARP_ROWS][2]) {
    WAIT_FOR_BLOCK();
#pragma unroll
    for (int r = 0; r < WARP_ROWS; r++) {
        board->nodes[0][warp * WARP_ROWS + r][LANE] = u[r][0];
        board->nodes[1][warp * WARP_ROWS + r][LANE] = u[r][1];
    }
    WAIT_FOR_BLOCK();
}

INLINE double2 posted_in_row(SHARED Board *board, int row) {
    return pair(board->nodes[0][row][LANE], board->nodes[1][row][LANE]);
}

INLINE double2 posted_below(SHARED Board *board, int warp, int done) {
    return posted_in_row(board, max(warp * WARP_ROWS - 1, 0));
}

INLINE double2 posted_above(SHARED Board *board, int warp, int done) {
    return posted_in_row(board, min((warp + 1) * WARP_ROWS, TILE_WARPS * WARP_ROWS - 1));
}

// Beside row r of this thread's nodes, whose values are `own`.
INLINE double posted_west(SHARED Board *board, int warp, int r, double2 own) {
    return board->nodes[1][warp * WARP_ROWS + r][max((int)LANE - 1, 0)];
}

INLINE double posted_east(SHARED Board *board, int warp, int r, double2 own) {
    return board->nodes[0][warp * WARP_ROWS + r][min((int)LANE + 1, LANES - 1)];
}
