// The operator of a sparse level, and its smoother.

#define LEAST_NORMAL 2.2250738585072014e-308

// The links to the nodes that a node follows.
INLINE Stretch strong_links(const Network *network, unsigned node) {
    Stretch links = row_of(&network->links, node);
    links.end = links.start + min(READ(network->strong + node), links.end - links.start);
    return links;
}

INLINE unsigned end_of_link(const Network *network, unsigned place) { return READ(network->links.nodes + place); }

INLINE double link_at(const Network *network, unsigned place) { return READ(network->links.values + place); }

KERNEL(Arrange) {
    const i64 node = thread_number();
    if (node >= a->network.owned) return;
    GLOBAL unsigned *nodes = a->network.links.nodes;
    GLOBAL double *values = a->network.links.values;
    const Stretch row = row_of(&a->network.links, node);
    double strongest = 0.0;
    EACH_PLACE(place, row) strongest = values[place] > strongest ? values[place] : strongest;
    const double threshold = fmax(STRONG * strongest, LEAST_NORMAL);

    // As on the CPU, a weak link is swapped too.
    unsigned front = row.start;
    EACH_PLACE(place, row) {
        const unsigned end = nodes[place];
        const double link = values[place];
        if (front != place) {
            nodes[place] = nodes[front];
            values[place] = values[front];
            nodes[front] = end;
            values[front] = link;
        }
        if (link >= threshold) front++;
    }
    a->network.strong[node] = front - row.start;

    double size = a->network.leaks[node];
    EACH_PLACE(place, row) size += values[place] + fabs(values[place]);
    a->network.inverses[node] = size > 0 ? 1.0 / size : 0.0;
}

// (A x) at a node.
INLINE double network_product(const Network *network, unsigned node, GLOBAL const double *x) {
    const Stretch row = row_of(&network->links, node);
    const double own = READ(x + node);
    double sum = READ(network->leaks + node) * own;
    EACH_PLACE(place, row) sum += link_at(network, place) * (own - READ(x + end_of_link(network, place)));
    return sum;
}

KERNEL(Relax) {
    const i64 node = thread_number();
    if (node >= a->network.owned) return;
    if (!a->has_x) {
        a->out[node] = a->weight * READ(a->network.inverses + node) * READ(a->b + node);
        return;
    }
    double value = network_product(&a->network, node, a->x);
    if (a->has_b) value = READ(a->b + node) - value;
    if (a->has_weight) value = READ(a->x + node) + a->weight * READ(a->network.inverses + node) * value;
    a->out[node] = value;
}
