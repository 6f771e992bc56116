// What the kernels that formula.rs writes are made of, with the arithmetic of cpu/program.rs.

#define SHIFT (4503599627370496.0 + 1023.0)
#define FRACTION (((u64)1 << 52) - 1)

INLINE double power_of_two(double k) { return from_bits(bits_of(k + SHIFT) << 52); }

INLINE double exponent_of(double x) { return from_bits((bits_of(SHIFT) & ~FRACTION) | bits_of(x) >> 52) - SHIFT; }

INLINE double mantissa_of(double x) { return from_bits((bits_of(x) & FRACTION) | bits_of(1.0)); }

INLINE double look_up(GLOBAL const double *table, i64 len, double index) {
    return READ(table + min(saturated(index), (unsigned)(len - 1)));
}

// The column at which an input is read.
INLINE int input_column(const FormulaInput *input, StoredNode node, int di) {
    return wrap(((i64)node.i << input->x.halved) + di, input->x.fine, input->x.periodic);
}

INLINE void put(const Evaluate *a, StoredNode node, int plane, double value) {
    node.value[plane * a->canvas.planes.len] = value;
    if (a->is_watched && !isfinite(value)) *a->alarm = 1;
}
