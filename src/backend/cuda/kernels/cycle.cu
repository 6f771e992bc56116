// The steps of a V-cycle, with the arithmetic of cpu/cycle.rs.

struct Basis {
    double w[3][3];
};

// One axis of a coarsening, as in transfer.rs.
struct Halving {
    i64 fine, coarse, periodic, halved;

    __device__ i64 periods(i64 index, i64 len) const {
        return !periodic || (index >= 0 && index < len) ? 0 : (index - (index < 0) * (len - 1)) / len;
    }
    __device__ i64 child(i64 index) const {
        const i64 whole = periods(index, coarse);
        return whole * fine + ((index - whole * coarse) << halved);
    }
    __device__ i64 parent(i64 index) const {
        const i64 whole = periods(index, fine);
        return whole * coarse + ((index - whole * fine) >> halved);
    }
};

extern "C" __global__ void smooth_zero(Layout layout, Table<Equation> matrix, const double *__restrict__ b,
                                       double *__restrict__ next, double weight) {
    each_node(layout, [&](int i, i64 j, i64 at) { next[at] = (weight * matrix.at(i, j).inverse) * b[at]; });
}

extern "C" __global__ void smooth(Layout layout, Table<Equation> matrix, const double *__restrict__ b,
                                  const double *__restrict__ x, double *__restrict__ next, double weight) {
    each_node(layout, [&](int i, i64 j, i64 at) {
        const Equation &a = matrix.at(i, j);
        next[at] = fma(weight * a.inverse, b[at] - product<true>(a, layout, x, i, j), x[at]);
    });
}

extern "C" __global__ void defect(Layout layout, Table<Equation> matrix, const double *__restrict__ b,
                                  const double *__restrict__ x, double *__restrict__ r) {
    each_node(layout, [&](int i, i64 j, i64 at) {
        const Equation &a = matrix.at(i, j);
        r[at] = (a.inverse != 0) * (b[at] - product<true>(a, layout, x, i, j));
    });
}

// next <- x + weight T^-1 r / 2, a thread to a row, as solve_line does. x is null for zero, and r may be next.
extern "C" __global__ void smooth_lines(Layout layout, Table<Equation> matrix, const double *r, const double *x,
                                        double *next, double2 *ratios, double weight) {
    const i64 j = layout.first + blockIdx.x * (i64)blockDim.x + threadIdx.x, start = j * layout.pitch;
    if (j >= layout.end) return;
    const int last = layout.columns - 1;
    r += start, next += start, ratios += (j - layout.first) * layout.pitch;
    auto reciprocal = [](double pivot) { return pivot > 0 ? 1 / pivot : 0.0; };
    double last_pivot = matrix.at(last, j).diagonal(), last_load = r[last], to_next = 0, to_last = 1, value = 0;
    for (int i = 0; i < last; i++) {
        const Equation &a = matrix.at(i, j);
        const double west = a.links[0], east = a.links[1], scale = reciprocal(a.diagonal() - west * to_next);
        const double link = west * to_last + (i + 1 == last ? east : 0.0);
        to_next = i + 1 == last ? 0.0 : east * scale, to_last = link * scale;
        next[i] = value = (r[i] + west * value) * scale;
        last_pivot -= link * to_last, last_load += link * value;
        ratios[i] = {to_next, to_last};
    }
    const double end = value = last_load * reciprocal(last_pivot);
    for (int i = last; i >= 0; i--) {
        if (i < last) value = (next[i] + ratios[i].y * end) + ratios[i].x * value;
        next[i] = fma(0.5 * weight, value, x ? x[start + i] : 0.0);
    }
}

extern "C" __global__ void restrict_residual(Layout coarse, Layout fine, Halving x, Halving y, Table<Basis> bases,
                                             const double *__restrict__ r, double *__restrict__ b) {
    each_node(coarse, [&](int i, i64 j, i64 at) {
        const Basis &basis = bases.at(i, j);
        const int under = i << x.halved;
        const Beside beside(fine, under);
        double sums[3];
#pragma unroll
        for (int k = 0; k < 3; k++) {
            const double *row = r + (y.child(j) + k - 1) * fine.pitch, *w = basis.w[k];
            sums[k] = fma(w[2], row[beside.east], fma(w[0], row[beside.west], w[1] * row[under]));
        }
        b[at] = (sums[0] + sums[1]) + sums[2];
    });
}

extern "C" __global__ void interpolate(Layout fine, Layout coarse, Halving x, Halving y, Table<Basis> bases,
                                       const double *__restrict__ e, double *__restrict__ u) {
    each_node(fine, [&](int i, i64 j, i64 at) {
        const i64 below = y.parent(j);
        const bool between = y.child(below) != j;
        // What a coarse column gives to this node, which is in column `side` of its bases.
        auto share = [&](int column, int side) {
            if (column < 0) return 0.0;
            const double *value = e + below * coarse.pitch + column;
            const double first = bases.at(column, below).w[1 + between][side] * value[0];
            if (!between || !bases.has(below + 1)) return first;
            return fma(bases.at(column, below + 1).w[0][side], value[coarse.pitch], first);
        };
        const int west = i >> x.halved, odd = i & x.halved;
        const int east = west + 1 < coarse.columns ? west + 1 : coarse.periodic ? 0 : -1;
        u[at] += share(west, 1 + odd) + share(odd ? east : -1, 0);
    });
}
