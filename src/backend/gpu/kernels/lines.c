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

// A substitution is serial. So a block's threads load a part of a row together, its first thread goes through that
// part, and all of them store it again. In both substitutions, a node is loaded and stored by the same thread.
#define PART 256

typedef struct {
    double values[PART];
    double factors[PART];
    double seam_factors[PART];
    // The solution at the row's last node.
    double end;
} LinePart;

SHARING_KERNEL(SolveLines, LinePart) {
    const Layout *layout = &a->layout;
    const i64 start = (layout->first + BLOCK) * layout->pitch;
    const int last = layout->columns - 1;
    GLOBAL const double *r = a->r + start;
    GLOBAL const double *inverse_pivots = a->factors.inverse_pivots + start;
    GLOBAL const double *to_next = a->factors.to_next + start;
    GLOBAL const double *to_last = layout->periodic ? a->factors.to_last + start : to_next;
    GLOBAL double *solution = a->solution + start;

    // Forward substitution.
    double y = r[0];
    double gathered = 0;
    for (int first = 0; first <= last; first += PART) {
        const int len = min(PART, last + 1 - first);
        for (int k = THREAD; k < len; k += LANES) {
            const int before = max(first + k - 1, 0);
            shared->values[k] = r[first + k];
            shared->factors[k] = READ(to_next + before);
            shared->seam_factors[k] = layout->periodic ? READ(to_last + before) : 0.0;
        }
        WAIT_FOR_BLOCK();
        if (THREAD == 0) {
#pragma unroll 8
            for (int k = first == 0 ? 1 : 0; k < len; k++) {
                gathered = fma(shared->seam_factors[k], y, gathered);
                y = fma(shared->factors[k], y, shared->values[k]);
                shared->values[k] = y;
            }
        }
        WAIT_FOR_BLOCK();
        for (int k = THREAD; k < len; k += LANES) solution[first + k] = shared->values[k];
    }
    if (THREAD == 0) shared->end = (layout->periodic ? y + gathered : y) * inverse_pivots[last];
    WAIT_FOR_BLOCK();

    // Division by the pivots, and back substitution.
    const double end = shared->end;
    double x = end;
    for (int first = last / PART * PART; first >= 0; first -= PART) {
        const int len = min(PART, last + 1 - first);
        for (int k = THREAD; k < len; k += LANES) {
            const int i = first + k;
            double value = solution[i] * READ(inverse_pivots + i);
            if (layout->periodic) value = fma(READ(to_last + i), end, value);
            shared->values[k] = i == last ? end : value;
            shared->factors[k] = READ(to_next + i);
        }
        WAIT_FOR_BLOCK();
        if (THREAD == 0) {
#pragma unroll 8
            for (int k = min(len, last - first) - 1; k >= 0; k--) {
                x = fma(shared->factors[k], x, shared->values[k]);
                shared->values[k] = x;
            }
        }
        WAIT_FOR_BLOCK();
        for (int k = THREAD; k < len; k += LANES) solution[first + k] = shared->values[k];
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
