// Evaluating splines, and inverting the enthalpy that they define, with the arithmetic of cpu/spline.rs.
// A Spline is a constant in each kernel, so every loop over its laws or its terms has a known length.

typedef struct {
    int start;
    int pieces;
    int laws;
    int terms;
} Spline;

INLINE Spline spline_of(int start, int pieces, int laws, int terms) {
    const Spline spline = {start, pieces, laws, terms};
    return spline;
}

// A piece's own record. Those of its laws follow it.
INLINE GLOBAL const double *piece_at(GLOBAL const double *table, Spline spline, int index) {
    return table + (spline.start + (i64)index * (1 + spline.laws)) * RECORD;
}

// The index of the piece that holds x.
INLINE int find_piece(GLOBAL const double *table, Spline spline, double x) {
    int index = 0;
    _Pragma("unroll") for (int count = spline.pieces; count > 1; count -= count / 2) {
        const int middle = index + count / 2;
        index = x >= READ(piece_at(table, spline, middle) + PIECE_LOW) ? middle : index;
    }
    return index;
}

// Σ c[k] x^k, or with `is_mean` Σ c[k] x^k / (k + 1), by Horner's rule.
INLINE double horner(const double *c, int terms, double x, bool is_mean) {
    double sum = 0;
    _Pragma("unroll") for (int power = MOST_TERMS - 1; power >= 0; power--) {
        if (power >= terms) continue;
        const double coefficient = is_mean && power > 0 ? c[power] * (1.0 / (power + 1)) : c[power];
        sum = power + 1 == terms ? coefficient : fma(sum, x, coefficient);
    }
    return sum;
}

// One law on one piece, in registers.
typedef struct {
    double origin;
    double integral;
    double c[MOST_TERMS];
} Polynomial;

INLINE Polynomial polynomial_of(GLOBAL const double *piece, Spline spline, int law) {
    GLOBAL const double *record = piece + (1 + law) * RECORD;
    Polynomial polynomial;
    polynomial.origin = READ(piece + PIECE_ORIGIN);
    polynomial.integral = READ(record + LAW_INTEGRAL);
    _Pragma("unroll") for (int power = 0; power < MOST_TERMS; power++)
        polynomial.c[power] = power < spline.terms ? READ(record + LAW_COEFFICIENTS + power) : 0.0;
    return polynomial;
}

INLINE double integral_of(const Polynomial *polynomial, Spline spline, double x) {
    const double distance = x - polynomial->origin;
    return fma(horner(polynomial->c, spline.terms, distance, true), distance, polynomial->integral);
}

INLINE double spline_integral(GLOBAL const double *table, Spline spline, int law, double x) {
    const Polynomial polynomial = polynomial_of(piece_at(table, spline, find_piece(table, spline, x)), spline, law);
    return integral_of(&polynomial, spline, x);
}

INLINE double spline_value(GLOBAL const double *table, Spline spline, int law, double x) {
    GLOBAL const double *piece = piece_at(table, spline, find_piece(table, spline, x));
    const Polynomial polynomial = polynomial_of(piece, spline, law);
    const double defect = READ(piece + (1 + law) * RECORD + LAW_DEFECT);
    return horner(polynomial.c, spline.terms, x - polynomial.origin, false) + defect;
}

// The weights of a node's heat capacities: the constant one, and where that of the first law is.
typedef struct {
    double of_no_law;
    GLOBAL const double *of_laws;
    i64 plane;
} Capacities;

// The rise d at which the integral of the capacity from x to x + d is `heat`, if this piece went on for ever.
// If `is_strict`, it is NaN unless Newton's method has converged.
INLINE double rise_on(GLOBAL const double *piece, Spline spline, const Capacities *weights, double x, double heat,
        bool is_strict) {
    double c[MOST_TERMS] = {weights->of_no_law};
    _Pragma("unroll") for (int law = 0; law < spline.laws; law++) {
        const double weight = READ(weights->of_laws + law * weights->plane);
        GLOBAL const double *coefficients = piece + (1 + law) * RECORD + LAW_COEFFICIENTS;
        _Pragma("unroll") for (int power = 0; power < MOST_TERMS; power++)
            if (power < spline.terms) c[power] = fma(weight, READ(coefficients + power), c[power]);
    }
    const double terms = READ(piece + PIECE_TERMS);
    if (terms == 1) return heat / c[0];

    const double distance = x - READ(piece + PIECE_ORIGIN);
    _Pragma("unroll") for (int done = 0; done < MOST_TERMS - 1; done++)
        _Pragma("unroll") for (int power = MOST_TERMS - 2; power >= 0; power--)
            if (power >= done && power + 1 < spline.terms) c[power] = fma(distance, c[power + 1], c[power]);
    const double twice = heat + heat;
    const double discriminant = fma(c[1], twice, c[0] * c[0]);
    if (spline.terms <= 2 || terms == 2) return twice / (c[0] + sqrt(discriminant));

    double rise = twice / (c[0] + sqrt(discriminant < 0 ? 0.0 : discriminant));
    double correction = 0;
    for (int iteration = 0; iteration < INVERSIONS; iteration++) {
        const double missing = heat - horner(c, spline.terms, rise, true) * rise;
        correction = missing / horner(c, spline.terms, rise, false);
        rise += correction;
    }
    return is_strict && fabs(rise) * INVERTED < fabs(correction) ? from_bits(NAN_BITS) : rise;
}

INLINE double enthalpy_on(GLOBAL const double *piece, Spline spline, const Capacities *weights, double x) {
    double heat = weights->of_no_law * x;
    for (int law = 0; law < spline.laws; law++) {
        const Polynomial polynomial = polynomial_of(piece, spline, law);
        heat = fma(READ(weights->of_laws + law * weights->plane), integral_of(&polynomial, spline, x), heat);
    }
    return heat;
}

// The temperature of a node that leaves the piece with this `index` as it gains some `heat`.
INLINE double across_knots(GLOBAL const double *table, Spline spline, int index, const Capacities *weights, double x,
        double heat) {
    if (!isfinite(x + heat)) return from_bits(NAN_BITS);
    const bool is_warming = heat > 0;
    double held = enthalpy_on(piece_at(table, spline, index), spline, weights, x);
    const double wanted = held + heat;
    const double slack = ENTHALPY_ROUNDING * fabs(held);
    bool is_widening = true;
    for (int stride = 1; stride > 0;) {
        const int further = is_warming ? index + stride : index - stride;
        bool is_passed = false;
        if (further >= 0 && further < spline.pieces) {
            GLOBAL const double *piece = piece_at(table, spline, further);
            const double knot = READ(piece + (is_warming ? PIECE_LOW : PIECE_HIGH));
            const double at_knot = enthalpy_on(piece, spline, weights, knot);
            is_passed = is_warming ? held - slack <= at_knot && at_knot <= wanted
                                   : wanted <= at_knot && at_knot <= held + slack;
            if (is_passed) {
                index = further;
                x = knot;
                held = at_knot;
                heat = wanted - at_knot;
            }
        }
        is_widening = is_widening && is_passed;
        if (is_widening) {
            stride *= 2;
        } else if (!is_passed) {
            stride /= 2;
        }
    }
    GLOBAL const double *piece = piece_at(table, spline, index);
    const double reached = x + rise_on(piece, spline, weights, x, heat, false);
    const double low = READ(piece + PIECE_LOW);
    const double high = READ(piece + PIECE_HIGH);
    return reached < low ? low : reached > high ? high : reached;
}

// The temperature T at which H(T) = H(x) + heat.
INLINE double temperature_after(GLOBAL const double *table, Spline spline, const Capacities *weights, double x,
        double heat) {
    if (heat == 0) return x;
    const int index = find_piece(table, spline, x);
    GLOBAL const double *piece = piece_at(table, spline, index);
    const double reached = x + rise_on(piece, spline, weights, x, heat, true);
    if (reached >= READ(piece + PIECE_LOW) && reached <= READ(piece + PIECE_HIGH)) return reached;
    return across_knots(table, spline, index, weights, x, heat);
}
