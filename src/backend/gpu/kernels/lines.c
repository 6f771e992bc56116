// Line smoothing with the `LineFactors` of backend/matrix.rs, in the arithmetic of cpu/lines.rs and cpu/zebra.rs.

INLINE double reciprocal(double pivot) { return pivot > 0 ? 1 / pivot : 0.0; }

KERNEL(FactoriseLines) {
    const Layout *layout = &a->layout;
    const i64 j = layout->first + thread_number();
    if (j >= layout->end) return;
    const i64 start = j * layout->pitch;
    const int last = layout->columns - 1;

    // The factors of the node before. Across a seam, the last node itself comes before the first.
    double to_next = 0;
    double to_last = 1;
    // What the elimination has taken from the last node's diagonal entry.
    double taken = 0;
    for (int i = 0; i <= last; i++) {
        const Equation row = equation_of(&a->matrix, a->matrix.has_corners, layout, node_at(layout, i, j));
        const double west = if_free(&row, row.conductances[0]);
        const double east = if_free(&row, row.conductances[1]);
        const double pivot = if_free(&row, diagonal_of(&row)) - (i == last && layout->periodic ? taken : west * to_next);
        const double inverse = reciprocal(pivot);
        a->factors.inverse_pivots[start + i] = inverse;
        if (i == last) return;
        to_next = east * inverse;
        if (layout->periodic) {
            double conductance = west * to_last;
            if (i + 1 == last) {
                conductance += east;
                to_next = 0;
            }
            to_last = conductance * inverse;
            taken += conductance * to_last;
            a->factors.to_last[start + i] = to_last;
        }
        a->factors.to_next[start + i] = to_next;
    }
}

// The nodes whose values a thread loads together, before it goes through them in order. Loads that waited for each
// other would take far longer than the arithmetic.
#define BATCH 16
#define EACH_IN_BATCH _Pragma("unroll") for (int k = 0; k < BATCH; k++)

KERNEL(SolveLines) {
    const Layout *layout = &a->layout;
    const i64 j = layout->first + thread_number();
    if (j >= layout->end) return;
    const i64 start = j * layout->pitch;
    const int last = layout->columns - 1;
    GLOBAL const double *r = a->r + start;
    GLOBAL const double *inverse_pivots = a->factors.inverse_pivots + start;
    GLOBAL const double *to_next = a->factors.to_next + start;
    GLOBAL const double *to_last = layout->periodic ? a->factors.to_last + start : to_next;
    GLOBAL double *solution = a->solution + start;

    // Forward substitution.
    double y = r[0];
    double gathered = 0;
    solution[0] = y;
    for (int first = 1; first <= last; first += BATCH) {
        double values[BATCH], factors[BATCH], seam_factors[BATCH];
        EACH_IN_BATCH {
            const int i = min(first + k, last);
            values[k] = r[i];
            factors[k] = READ(to_next + i - 1);
            seam_factors[k] = layout->periodic ? READ(to_last + i - 1) : 0.0;
        }
        EACH_IN_BATCH {
            if (first + k > last) continue;
            gathered = fma(seam_factors[k], y, gathered);
            y = fma(factors[k], y, values[k]);
            solution[first + k] = y;
        }
    }

    // Division by the pivots, and back substitution.
    const double end = (layout->periodic ? y + gathered : y) * inverse_pivots[last];
    double x = end;
    solution[last] = x;
    for (int first = last - 1; first >= 0; first -= BATCH) {
        double values[BATCH], factors[BATCH];
        EACH_IN_BATCH {
            const int i = max(first - k, 0);
            values[k] = solution[i] * READ(inverse_pivots + i);
            if (layout->periodic) values[k] = fma(READ(to_last + i), end, values[k]);
            factors[k] = READ(to_next + i);
        }
        EACH_IN_BATCH {
            if (first - k < 0) continue;
            x = fma(factors[k], x, values[k]);
            solution[first - k] = x;
        }
    }
}

INLINE void defect_at(const Defect *a, bool has_corners, Node node) {
    const Equation row = equation_of(&a->matrix, has_corners, &a->layout, node);
    const double applied = product(&row, has_corners, &a->layout, a->x, node);
    a->r[node.at] = if_free(&row, READ(a->b + node.at) - applied);
}

// r = b − A x. Each branch is compiled for its own stencil.
KERNEL(Defect) {
    if (a->matrix.has_corners) {
        EACH_NODE(a->layout, defect_at(a, true, node));
    } else {
        EACH_NODE(a->layout, defect_at(a, false, node));
    }
}

INLINE bool is_fine_row(const Halving *y, i64 j) { return child(y, parent(y, j)) != j; }

INLINE void add_to_colour_at(const AddToColour *a, Node node) {
    const double old = a->is_from_zero ? 0.0 : a->x[node.at];
    const bool has_colour = is_fine_row(&a->y, node.j) == (a->is_fine != 0);
    a->x[node.at] = has_colour ? old + READ(a->change + node.at) : old;
}

KERNEL(AddToColour) { EACH_NODE(a->layout, add_to_colour_at(a, node)); }

INLINE void inject_at(const Inject *a, Node node) {
    a->b[node.at] = READ(a->r + child(&a->y, node.j) * a->fine.pitch + node.i);
}

KERNEL(Inject) { EACH_NODE(a->coarse, inject_at(a, node)); }

INLINE void correct_row_at(const CorrectRows *a, Node node) {
    const double correction = READ(a->correction + parent(&a->y, node.j) * a->coarse.pitch + node.i);
    a->x[node.at] = is_fine_row(&a->y, node.j) ? 0.0 : a->x[node.at] + correction;
}

KERNEL(CorrectRows) { EACH_NODE(a->fine, correct_row_at(a, node)); }
