// What its surroundings do to a live node.

// A live node in one sweep, as Swept has it.
typedef struct {
    GLOBAL const Site *site;
    double weight;
    double drained;
    double old;
    double value;
} LiveNode;

// Takes a node's value from what the sweep made of it to what Site::relaxed or Site::stepped gives. Returns any trouble.
INLINE unsigned surround(LiveNode *node, GLOBAL const Site *site, double offset) {
    const double old = node->old;
    const double weight = node->weight;
    const double kelvin = fmax(old + offset, 0.0);
    const double emitted = site->emission * (kelvin * kelvin * kelvin);
    const double gain = (site->load - site->leak * old) + (site->irradiation - emitted * kelvin);
    if (!EULER) {
        const double slope = site->leak + 4.0 * emitted;
        node->value = old + ((node->value - old) + weight * gain) / (1.0 + weight * slope);
        return 0;
    }
    if (!isnan(site->fixed)) {
        node->value = site->fixed;
        return 0;
    }
    const double next = node->value + weight * gain;
    node->value = next;
    const double hotter = fmax(kelvin, site->glow);
    const double chord = site->emission * (kelvin + hotter) * (kelvin * kelvin + hotter * hotter);
    if (isfinite(old) && node->drained + weight * (site->leak + chord) > STABLE) return UNSTABLE;
    const bool is_frozen = site->emission > 0 && next + offset < FROZEN;
    if (is_frozen || !isfinite(next)) {
        node->value = from_bits(~(u64)0);
        return NOT_FINITE;
    }
    return 0;
}
