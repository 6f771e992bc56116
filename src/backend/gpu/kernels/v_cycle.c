// The steps of a V-cycle, with the arithmetic of cpu/v_cycle.rs.

// Calls visit(a, has_corners, node) for each node, with has_corners known to the compiler.
#define EACH_EQUATION(visit)                            \
    if (a->matrix.has_corners) {                        \
        EACH_NODE(a->layout, visit(a, true, node));     \
    } else {                                            \
        EACH_NODE(a->layout, visit(a, false, node));    \
    }

INLINE void smooth_zero_at(const SmoothZero *a, Node node) {
    const double inverse = value_at(&a->matrix.diagonal, INVERSE, node.i, node.j);
    a->next[node.at] = (a->weight * inverse) * READ(a->b + node.at);
}

KERNEL(SmoothZero) { EACH_NODE(a->layout, smooth_zero_at(a, node)); }

INLINE void smooth_at(const Smooth *a, bool has_corners, Node node) {
    const Equation row = equation_of(&a->matrix, has_corners, &a->layout, node);
    const double applied = product(&row, has_corners, &a->layout, a->x, node);
    a->next[node.at] = fma(a->weight * row.inverse, READ(a->b + node.at) - applied, READ(a->x + node.at));
}

KERNEL(Smooth) { EACH_EQUATION(smooth_at) }

INLINE void defect_at(const Defect *a, bool has_corners, Node node) {
    const Equation row = equation_of(&a->matrix, has_corners, &a->layout, node);
    const double applied = product(&row, has_corners, &a->layout, a->x, node);
    a->r[node.at] = if_free(&row, READ(a->b + node.at) - applied);
}

KERNEL(Defect) { EACH_EQUATION(defect_at) }

INLINE void restrict_at(const Restrict *a, Node node) {
    GLOBAL const double *basis = in_row(packed_row(&a->bases, node.j), node.i);
    const i64 len = a->bases.len;
    const int under = node.i << a->x.halved;
    const Beside columns = beside(&a->fine, under);
    double sums[3];
#pragma unroll
    for (int k = 0; k < 3; k++) {
        GLOBAL const double *row = a->r + (child(&a->y, node.j) + k - 1) * a->fine.pitch;
        GLOBAL const double *weights = basis + 3 * k * len;
        sums[k] = READ(weights + len) * READ(row + under);
        sums[k] = fma(READ(weights), READ(row + columns.west), sums[k]);
        sums[k] = fma(READ(weights + 2 * len), READ(row + columns.east), sums[k]);
    }
    a->b[node.at] = (sums[0] + sums[1]) + sums[2];
}

KERNEL(Restrict) { EACH_NODE(a->coarse, restrict_at(a, node)); }

// What a coarse column gives to a node in column `side` of its bases, which lies on coarse row `below` or just above.
INLINE double share_of(const Interpolate *a, int column, int side, i64 below, bool is_between) {
    if (column < 0) return 0.0;
    GLOBAL const double *value = a->correction + below * a->coarse.pitch + column;
    const double first = value_at(&a->bases, 3 * (1 + is_between) + side, column, below) * READ(value);
    if (!is_between || below + 1 >= a->coarse.end) return first;
    return fma(value_at(&a->bases, side, column, below + 1), READ(value + a->coarse.pitch), first);
}

INLINE void interpolate_at(const Interpolate *a, Node node) {
    const i64 below = parent(&a->y, node.j);
    const bool is_between = child(&a->y, below) != node.j;
    const int west = node.i >> a->x.halved;
    const int odd = node.i & a->x.halved;
    const int east = west + 1 < a->coarse.columns ? west + 1 : a->coarse.periodic ? 0 : -1;
    const double old = READ(a->u + node.at);
    const double from_west = share_of(a, west, 1 + odd, below, is_between);
    const double from_east = share_of(a, odd ? east : -1, 0, below, is_between);
    a->u[node.at] = old + (from_west + from_east);
}

// The coarse layout's rows are those that have bases.
KERNEL(Interpolate) { EACH_NODE(a->fine, interpolate_at(a, node)); }
