// All the steps of point smoothing in one pass over memory, with the arithmetic of cpu/v_cycle.rs:
//
//     x ← x + ωₖ M⁻¹ (b − A x),    k = 1, 2, 3.
//
// A block takes a tile of the grid, and each thread keeps a few nodes of one column in its registers, with their
// equations. Each product with A spoils one more ring of nodes at the tile's rim, so neighbouring tiles overlap.
// From x = 0 the first step needs no product, and the third product gives the residual instead.

#define TILE_ROWS (SMOOTHING_WARPS * SMOOTHING_ROWS)
#define INNER_ROWS (TILE_ROWS - 2 * SMOOTHING_STEPS)
#define INNER_COLUMNS (LANES - 2 * SMOOTHING_STEPS)

// The steps write to the two copies in turn, so that each step needs only one barrier.
typedef struct {
    double copies[2][TILE_ROWS * LANES];
} TileValues;

// The NEIGHBOURS of a node of a tile. At the rim, other nodes of the tile stand in for those that it lacks.
INLINE void read_around(SHARED const double *tile, int row, double *around) {
    SHARED const double *own = tile + row * LANES;
    SHARED const double *below = tile + max(row - 1, 0) * LANES;
    SHARED const double *above = tile + min(row + 1, TILE_ROWS - 1) * LANES;
    const int west = max((int)LANE - 1, 0);
    const int east = min((int)LANE + 1, LANES - 1);
    around[0] = own[west];
    around[1] = own[east];
    around[2] = below[LANE];
    around[3] = above[LANE];
    around[4] = below[west];
    around[5] = below[east];
    around[6] = above[west];
    around[7] = above[east];
}

SHARING_KERNEL(Smooth, TileValues) {
    const Layout *layout = &a->layout;
    const unsigned across = ((unsigned)layout->columns + INNER_COLUMNS - 1) / INNER_COLUMNS;
    const i64 column = BLOCK % across * (i64)INNER_COLUMNS - SMOOTHING_STEPS + LANE;
    const int i = wrap(column, layout->columns, layout->periodic);
    // This thread's lowest row, in the tile and in the grid.
    const int lowest = THREAD / LANES * SMOOTHING_ROWS;
    const i64 first = layout->first + BLOCK / across * (i64)INNER_ROWS - SMOOTHING_STEPS + lowest;

    // A node that is not given is held at zero. It still reads a node that is, because a branch would delay the reads.
    Equation equations[SMOOTHING_ROWS];
    double b[SMOOTHING_ROWS];
    double x[SMOOTHING_ROWS];
#pragma unroll
    for (int r = 0; r < SMOOTHING_ROWS; r++) {
        const Node node = node_at(layout, max(i, 0), min(max(first + r, a->first_given), a->end_given - 1));
        const bool is_given = i >= 0 && node.j == first + r;
        equations[r] = equation_of(&a->matrix, HAS_CORNERS, layout, node);
        b[r] = READ(a->b + node.at);
        const double start = a->is_from_zero ? (a->weights[0] * equations[r].inverse) * b[r] : READ(a->x + node.at);
        x[r] = is_given ? start : 0.0;
        equations[r].inverse = is_given ? equations[r].inverse : 0.0;
    }

    double residuals[SMOOTHING_ROWS];
#pragma unroll
    for (int k = 0; k < SMOOTHING_STEPS; k++) {
        SHARED double *tile = shared->copies[k % 2];
#pragma unroll
        for (int r = 0; r < SMOOTHING_ROWS; r++) tile[(lowest + r) * LANES + LANE] = x[r];
        WAIT_FOR_BLOCK();
        const bool is_step = k + 1 < SMOOTHING_STEPS || !a->is_from_zero;
        const double weight = a->is_from_zero ? a->weights[(k + 1) % SMOOTHING_STEPS] : a->weights[k];
#pragma unroll
        for (int r = 0; r < SMOOTHING_ROWS; r++) {
            double around[8];
            read_around(tile, lowest + r, around);
            residuals[r] = b[r] - product_with(&equations[r], HAS_CORNERS, x[r], around);
            if (is_step) x[r] = fma(weight * equations[r].inverse, residuals[r], x[r]);
        }
    }

    if (LANE < SMOOTHING_STEPS || LANE >= LANES - SMOOTHING_STEPS || column >= layout->columns) return;
#pragma unroll
    for (int r = 0; r < SMOOTHING_ROWS; r++) {
        const bool is_inner = lowest + r >= SMOOTHING_STEPS && lowest + r < TILE_ROWS - SMOOTHING_STEPS;
        if (!is_inner || first + r >= layout->end) continue;
        const Node node = node_at(layout, i, first + r);
        a->smoothed[node.at] = x[r];
        if (a->is_from_zero) a->x[node.at] = if_free(&equations[r], residuals[r]);
    }
}
