// Which nodes the next level keeps.

// A node's entry in Bayer's dither matrix, less the lowest bit, which no grid is large enough to use.
INLINE u64 dither(unsigned column, unsigned row) {
    u64 entry = 0;
    for (int bit = 0; bit < 32; bit++) entry = entry << 2 | ((column ^ row) >> bit & 1) << 1 | (row >> bit & 1);
    return entry >> 1;
}

INLINE bool follows(const Network *network, unsigned node, unsigned other) {
    const Stretch links = strong_links(network, node);
    return place_of(&network->links, links, other) < links.end;
}

KERNEL(Turns) {
    const i64 node = thread_number();
    if (node >= a->network.owned) return;
    const Stretch links = strong_links(&a->network, node);
    bool hangs_on = true;
    EACH_PLACE(place, links) hangs_on = hangs_on && !follows(&a->network, end_of_link(&a->network, place), node);
    const unsigned offset = a->offsets[node];
    const unsigned columns = a->columns;
    a->turns[node] = (u64)hangs_on << 63 | dither(offset % columns, offset / columns + (unsigned)a->first_row);
}

// A fate that is read too early is OPEN, and is read again by a later launch.
INLINE unsigned fate_of(const Selection *selection, unsigned node) {
    return ((volatile GLOBAL unsigned char *)selection->fates)[node];
}

INLINE void settle(const Selection *selection, unsigned node, unsigned fate) {
    ((volatile GLOBAL unsigned char *)selection->fates)[node] = fate;
    if (fate == OPEN && *selection->is_any_open == 0) flag_atomically(selection->is_any_open, 1);
}

INLINE bool is_earlier(const Selection *selection, unsigned other, unsigned node) {
    return READ(selection->turns + other) < READ(selection->turns + node);
}

// Whether a node needs no coarser level.
INLINE bool is_anchored(const Network *network, unsigned node) {
    const Stretch row = row_of(&network->links, node);
    double conduction = 0.0;
    EACH_PLACE(place, row) conduction += fabs(link_at(network, place));
    return READ(network->strong + node) == 0 || READ(network->leaks + node) > 2.0 * conduction;
}

INLINE unsigned first_fate(const Selection *selection, unsigned node) {
    const Stretch links = strong_links(&selection->network, node);
    bool must_wait = false;
    EACH_PLACE(place, links) {
        const unsigned other = end_of_link(&selection->network, place);
        const unsigned fate = fate_of(selection, other);
        if (fate == DROPPED || !is_earlier(selection, other, node)) continue;
        if (fate == KEPT) return DROPPED;
        must_wait = true;
    }
    if (must_wait) return OPEN;
    return is_anchored(&selection->network, node) ? DROPPED : KEPT;
}

// Whether a node may interpolate from another, if it follows it.
INLINE bool is_source_for(const Selection *selection, unsigned other, unsigned node) {
    if (other >= selection->network.known) return false;
    const unsigned fate = fate_of(selection, other);
    return fate == KEPT || (fate == RESCUED && is_earlier(selection, other, node));
}

// Whether `other` follows one of a node's sources.
INLINE bool shares_source(const Selection *selection, unsigned other, unsigned node) {
    const Stretch onward = strong_links(&selection->network, other);
    EACH_PLACE(place, onward) {
        const unsigned next = end_of_link(&selection->network, place);
        if (is_source_for(selection, next, node) && follows(&selection->network, node, next)) return true;
    }
    return false;
}

INLINE bool is_stranded(const Selection *selection, unsigned node) {
    const Network *network = &selection->network;
    const Stretch links = strong_links(network, node);
    double pull = 0.0;
    double stray = 0.0;
    EACH_PLACE(place, links) {
        const unsigned other = end_of_link(network, place);
        pull += link_at(network, place);
        if (!is_source_for(selection, other, node) && !shares_source(selection, other, node)) {
            stray += link_at(network, place);
        }
    }
    return stray > MOST_STRAY * pull && !is_anchored(network, node);
}

INLINE unsigned second_fate(const Selection *selection, unsigned node) {
    const Stretch links = strong_links(&selection->network, node);
    EACH_PLACE(place, links) {
        const unsigned other = end_of_link(&selection->network, place);
        if (fate_of(selection, other) == OPEN && is_earlier(selection, other, node)) return OPEN;
    }
    return is_stranded(selection, node) ? RESCUED : DROPPED;
}

// Whether this thread has a node, and one with this fate.
INLINE bool has_node_with(const Selection *selection, unsigned fate) {
    return thread_number() < selection->network.owned && fate_of(selection, thread_number()) == fate;
}

KERNEL(DecideFirst) {
    const unsigned node = thread_number();
    if (has_node_with(&a->selection, OPEN)) settle(&a->selection, node, first_fate(&a->selection, node));
}

KERNEL(ReopenStranded) {
    const unsigned node = thread_number();
    if (has_node_with(&a->selection, DROPPED) && is_stranded(&a->selection, node)) settle(&a->selection, node, OPEN);
}

KERNEL(DecideSecond) {
    const unsigned node = thread_number();
    if (has_node_with(&a->selection, OPEN)) settle(&a->selection, node, second_fate(&a->selection, node));
}

KERNEL(CountKept) {
    const i64 node = thread_number();
    if (node < a->owned) a->counts[node] = a->fates[node] >= KEPT;
}

KERNEL(Enumerate) {
    const i64 node = thread_number();
    if (node < a->owned && a->fates[node] >= KEPT) {
        a->members[a->numbers[node]] = node;
    } else if (node < a->known) {
        a->numbers[node] = ABSENT;
    }
}
