// The operator at one node, and sums over a grid.

// The columns west and east of a node. Beyond an edge the conductance is zero, so the node itself will do.
typedef struct {
    int west;
    int east;
} Beside;

INLINE Beside beside(const Layout *layout, int i) {
    const int last = layout->columns - 1;
    Beside columns;
    columns.west = i > 0 ? i - 1 : layout->periodic ? last : i;
    columns.east = i < last ? i + 1 : layout->periodic ? 0 : i;
    return columns;
}

// A node's row of a matrix. The conductances are in the order of NEIGHBOURS.
typedef struct {
    double conductances[8];
    double diagonal_term;
    double inverse;
} Equation;

INLINE Equation equation_of(const Matrix *matrix, bool has_corners, const Layout *layout, Node node) {
    const int i = node.i;
    Equation equation = {{0, 0, 0, 0, 0, 0, 0, 0}, 0, 0};
    GLOBAL const double *diagonal = in_row(packed_row(&matrix->diagonal, node.j), i);
    equation.diagonal_term = READ(diagonal + DIAGONAL_TERM * matrix->diagonal.len);
    equation.inverse = READ(diagonal + INVERSE * matrix->diagonal.len);

    const PackedRow row = packed_row(&matrix->conductances, node.j);
    const PackedRow row_below = packed_row(&matrix->conductances, node.j - 1);
    GLOBAL double *own = in_row(row, i);
    GLOBAL double *below = in_row(row_below, i);
    // A neighbour lies beside its node, and a zero beyond an edge, but not across a seam.
    const int last = layout->columns - 1;
    const bool wraps_west = layout->periodic && i == 0;
    const bool wraps_east = layout->periodic && i == last;
    const i64 len = matrix->conductances.len;
    equation.conductances[0] = READ(wraps_west ? in_row(row, last) : own - 1);
    equation.conductances[1] = READ(own);
    equation.conductances[2] = READ(below + len);
    equation.conductances[3] = READ(own + len);
    if (has_corners) {
        equation.conductances[4] = READ((wraps_west ? in_row(row_below, last) : below - 1) + 2 * len);
        equation.conductances[5] = READ((wraps_east ? in_row(row_below, 0) : below + 1) + 3 * len);
        equation.conductances[6] = READ(own + 3 * len);
        equation.conductances[7] = READ(own + 2 * len);
    }
    return equation;
}

INLINE double diagonal_of(const Equation *equation) {
    const double *conductances = equation->conductances;
    const double sides = (conductances[0] + conductances[1]) + (conductances[2] + conductances[3]);
    const double corners = (conductances[4] + conductances[5]) + (conductances[6] + conductances[7]);
    return (sides + corners) + equation->diagonal_term;
}

INLINE double if_free(const Equation *equation, double value) { return equation->inverse == 0 ? 0.0 : value; }

// (A x) at a node, in the order of cpu/rows.rs. The node's value is u, and those of its NEIGHBOURS are `around` it.
INLINE double product_with(const Equation *equation, bool has_corners, double u, const double *around) {
    double chains[2] = {equation->diagonal_term * u, 0.0};
#pragma unroll
    for (int k = 0; k < 8; k++) {
        if (k < 4 || has_corners) chains[k % 2] = fma(equation->conductances[k], u - around[k], chains[k % 2]);
    }
    return chains[0] + chains[1];
}

// (A x) at a node of a field x.
INLINE double product(const Equation *equation, bool has_corners, const Layout *layout, GLOBAL const double *x,
        Node node) {
    GLOBAL const double *row = x + node.j * layout->pitch;
    GLOBAL const double *below = row - layout->pitch;
    GLOBAL const double *above = row + layout->pitch;
    const Beside at = beside(layout, node.i);
    double around[8] = {READ(row + at.west), READ(row + at.east), READ(below + node.i), READ(above + node.i)};
    if (has_corners) {
        around[4] = READ(below + at.west);
        around[5] = READ(below + at.east);
        around[6] = READ(above + at.west);
        around[7] = READ(above + at.east);
    }
    return product_with(equation, has_corners, READ(row + node.i), around);
}

// Adds a double to an exact sum, as Exact::add does.
INLINE void add_exactly(GLOBAL u64 *digits, double term) {
    const u64 bits = size_bits(term);
    const int exponent = bits >> 52;
    if (exponent == 2047) {
        add_atomically(digits + DIGITS - 1, 1);
        return;
    }
    const int place = max(exponent, 1) - 1;
    const int shift = place % 32;
    const u64 mantissa = (bits & (((u64)1 << 52) - 1)) | (u64)(exponent > 0) << 52;
    const u64 high = mantissa >> (32 - shift);
    const u64 parts[3] = {(mantissa << shift) & 0xffffffffu, high & 0xffffffffu, high >> 32};
    for (int k = 0; k < 3; k++) add_atomically(digits + place / 32 + k, term < 0 ? -parts[k] : parts[k]);
}

// A lane's share of a row's sum and maximum.
typedef struct {
    double sum;
    u64 largest;
} Share;

INLINE void add_product(Share *share, double a, double b) { share->sum = fma(a, b, share->sum); }

INLINE void watch(Share *share, double value) { share->largest = max(share->largest, size_bits(value)); }

// A tree folds each row, in the order of reproducible_sum.rs. The rows then add up exactly, so the order of the blocks cannot
// matter.
INLINE void add_row(GLOBAL Totals *totals, SHARED Scratch *scratch, bool exists, Share share) {
    const double sum = warp_sum(scratch, share.sum);
    const u64 largest = warp_max(scratch, share.largest);
    if (exists && LANE == 0) {
        add_exactly(totals->digits, sum);
        raise_atomically(&totals->max, largest);
    }
}

// Calls visit(a, node, &share) for each node, a warp to a row, and adds the shares to the totals.
#define REDUCE(visit)                                                   \
    do {                                                                \
        const i64 j = a->layout.first + thread_number() / LANES;        \
        const bool exists = j < a->layout.end;                          \
        const unsigned columns = exists ? a->layout.columns : 0;        \
        Share share = {0, 0};                                           \
        _Pragma("unroll 4") for (unsigned i = LANE; i < columns; i += LANES) \
            visit(a, node_at(&a->layout, i, j), &share);                \
        add_row(a->totals, shared, exists, share);                      \
    } while (0)
