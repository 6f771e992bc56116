// Restriction and prolongation, with the arithmetic of cpu/v_cycle.rs.

// As basis_plane in matrix.rs.
INLINE int basis_plane(int di, int dj) { return 3 * (di < 0 ? 2 : di) + 1 + dj; }

INLINE void restrict_at(const Restrict *a, Node node) {
    GLOBAL const double *basis = in_row(packed_row(&a->bases, node.j), node.i);
    const i64 len = a->bases.len;
    const int under = node.i << a->x.halved;
    const Beside columns = beside(&a->fine, under);
    double sums[3];
#pragma unroll
    for (int dj = -1; dj <= 1; dj++) {
        GLOBAL const double *row = a->r + (child(&a->y, node.j) + dj) * a->fine.pitch;
        double sum = READ(basis + basis_plane(0, dj) * len) * READ(row + under);
        if (a->x.halved) {
            sum = fma(READ(basis + basis_plane(-1, dj) * len), READ(row + columns.west), sum);
            sum = fma(READ(basis + basis_plane(1, dj) * len), READ(row + columns.east), sum);
        }
        sums[1 + dj] = sum;
    }
    a->b[node.at] = (sums[0] + sums[1]) + sums[2];
}

KERNEL(Restrict) { EACH_NODE(a->coarse, restrict_at(a, node)); }

// What a coarse column gives to a fine node `di` columns from it, which lies on coarse row `below` or just above.
INLINE double share_of(const Interpolate *a, int column, int di, i64 below, bool is_between) {
    if (column < 0) return 0.0;
    GLOBAL const double *value = a->correction + below * a->coarse.pitch + column;
    const double first = value_at(&a->bases, basis_plane(di, is_between), column, below) * READ(value);
    if (!is_between || below + 1 >= a->coarse.end) return first;
    return fma(value_at(&a->bases, basis_plane(di, -1), column, below + 1), READ(value + a->coarse.pitch), first);
}

INLINE void interpolate_at(const Interpolate *a, Node node) {
    const i64 below = parent(&a->y, node.j);
    const bool is_between = is_fine_row(&a->y, node.j);
    const int west = node.i >> a->x.halved;
    const int odd = node.i & a->x.halved;
    const int east = west + 1 < a->coarse.columns ? west + 1 : a->coarse.periodic ? 0 : -1;
    const double old = READ(a->u + node.at);
    const double from_west = share_of(a, west, odd, below, is_between);
    const double from_east = share_of(a, odd ? east : -1, -1, below, is_between);
    a->u[node.at] = old + (from_west + from_east);
}

// The coarse layout's rows are those that have bases.
KERNEL(Interpolate) { EACH_NODE(a->fine, interpolate_at(a, node)); }
