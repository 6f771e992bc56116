// The verbs of conjugate gradients. They work on the finest grid, whose stencils have no corners.

extern "C" __global__ void combine(Layout layout, double *__restrict__ y, const double *__restrict__ x, double beta) {
    each_node(layout, [&](int, i64, i64 at) { y[at] = fma(beta, y[at], x[at]); });
}

extern "C" __global__ void dot(Layout layout, Totals *totals, const double *x, const double *y) {
    reduce(layout, totals, [&](int, i64, i64 at, Share &share) { share.add(x[at], y[at]), share.watch(x[at]); });
}

extern "C" __global__ void residual(Layout layout, Totals *totals, Table<Equation> matrix, const double *__restrict__ b,
                                    const double *__restrict__ x, double *__restrict__ r, double rounding) {
    reduce(layout, totals, [&](int i, i64 j, i64 at, Share &share) {
        const Equation &a = matrix.at(i, j);
        const Beside beside(layout, i);
        const double value = (a.inverse != 0) * (b[at] - product<false>(a, layout, x, i, j));
        const i64 neighbours[4] = {at - i + beside.west, at - i + beside.east, at - layout.pitch, at + layout.pitch};
        double size = fma(a.diagonal(), fabs(x[at]), fabs(b[at]));
        for (int k = 0; k < 4; k++) size = fma(a.links[k], fabs(x[neighbours[k]]), size);
        r[at] = value;
        share.add(value, value), share.watch(fabs(value) <= rounding * size ? 0 : value);
    });
}

extern "C" __global__ void energy(Layout layout, Totals *totals, Table<Equation> matrix, const double *p) {
    reduce(layout, totals, [&](int i, i64 j, i64 at, Share &share) {
        share.add(p[at], product<false>(matrix.at(i, j), layout, p, i, j)), share.watch(p[at]);
    });
}

extern "C" __global__ void advance(Layout layout, Totals *totals, Table<Equation> matrix, double alpha,
                                   const double *__restrict__ p, double *__restrict__ x, double *__restrict__ r) {
    reduce(layout, totals, [&](int i, i64 j, i64 at, Share &share) {
        const double moved = fma(alpha, p[at], x[at]);
        const double left = fma(-alpha, product<false>(matrix.at(i, j), layout, p, i, j), r[at]);
        x[at] = moved, r[at] = left;
        share.add(left, left);
    });
}
