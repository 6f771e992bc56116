// Moving numbers into and out of fields and planes.

KERNEL(Gather) {
    const i64 k = thread_number();
    if (k >= a->count) return;
    for (int byte = 0; byte < a->size; byte++) a->values[k * a->size + byte] = a->from[a->offsets[k] * a->size + byte];
}

KERNEL(Scatter) {
    const i64 k = thread_number();
    if (k >= a->count) return;
    for (int byte = 0; byte < a->size; byte++) a->to[a->offsets[k] * a->size + byte] = a->values[k * a->size + byte];
}

KERNEL(Spread) {
    const StoredNode node = stored_node(&a->canvas);
    if (!node.exists) return;
    const unsigned end = a->firsts[node.band + 1];
    unsigned low = a->firsts[node.band];
    unsigned high = end;
    while (low < high) {
        const unsigned middle = low + (high - low) / 2;
        if (READ(a->ends + middle) <= (unsigned)node.i) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low < end) *node.value = a->values[low];
}

KERNEL(Pack) { EACH_NODE(a->layout, *in_row(packed_row(&a->plane, node.j), node.i) = a->field[node.at]); }

KERNEL(Unpack) { EACH_NODE(a->layout, a->field[node.at] = value_at(&a->plane, 0, node.i, node.j)); }
