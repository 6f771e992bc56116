// The interpolation P from the nodes that are kept, and the restriction Pᵀ.

// Where a node is among the sources in a row of P that is being made, or their end.
INLINE unsigned place_among(const ListInterpolation *a, Stretch sources, unsigned node) {
    const unsigned number = node < a->network.known ? READ(a->numbers + node) : ABSENT;
    return number == ABSENT ? sources.end : place_of(&a->filling.matrix, sources, number);
}

// Shares a link to a dropped node among the sources, as that node's own links to them are.
INLINE void pass_on(const ListInterpolation *a, Stretch sources, double link, unsigned dropped) {
    const Network *network = &a->network;
    const Stretch onward = strong_links(network, dropped);
    double total = 0.0;
    EACH_PLACE(place, onward) {
        if (place_among(a, sources, end_of_link(network, place)) < sources.end) total += link_at(network, place);
    }
    if (!(total > 0)) return;
    const double share = link / total;
    EACH_PLACE(place, onward) {
        const unsigned source = place_among(a, sources, end_of_link(network, place));
        if (source < sources.end) a->filling.matrix.values[source] += share * link_at(network, place);
    }
}

// Turns the links to a dropped node's sources into their weights.
INLINE void weigh(const ListInterpolation *a, Stretch sources, unsigned node) {
    const Network *network = &a->network;
    const Stretch links = strong_links(network, node);
    EACH_PLACE(place, links) {
        const unsigned other = end_of_link(network, place);
        if (READ(a->numbers + other) == ABSENT) pass_on(a, sources, link_at(network, place), other);
    }
    GLOBAL double *pulls = a->filling.matrix.values;
    double total = 0.0;
    EACH_PLACE(source, sources) total += pulls[source];
    total += fmax(READ(network->leaks + node), 0.0);
    EACH_PLACE(source, sources) pulls[source] /= total;
}

KERNEL(ListInterpolation) {
    const i64 node = thread_number();
    if (node >= a->filling.rows) return;
    Stretch row = begin_row(&a->filling, node);
    if (READ(a->numbers + node) != ABSENT) {
        append(&a->filling, &row, READ(a->numbers + node), 1.0);
    } else {
        const Stretch links = strong_links(&a->network, node);
        EACH_PLACE(place, links) {
            const unsigned number = READ(a->numbers + end_of_link(&a->network, place));
            if (number != ABSENT) append(&a->filling, &row, number, link_at(&a->network, place));
        }
        if (!a->filling.is_counting) weigh(a, row, node);
    }
    end_row(&a->filling, node, row);
}

KERNEL(ListRestriction) {
    const i64 coarse = thread_number();
    if (coarse >= a->filling.rows) return;
    const unsigned node = a->members[coarse];
    Stretch row = begin_row(&a->filling, coarse);
    append(&a->filling, &row, node, 1.0);
    const Stretch links = row_of(&a->network.links, node);
    EACH_PLACE(place, links) {
        const unsigned other = end_of_link(&a->network, place);
        const Stretch weights = row_of(&a->interpolation, other);
        const unsigned found = place_of(&a->interpolation, weights, coarse);
        if (found < weights.end) append(&a->filling, &row, other, READ(a->interpolation.values + found));
    }
    end_row(&a->filling, coarse, row);
}
