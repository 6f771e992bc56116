//! A law in polynomial pieces, whose integral is exact.

/// The coefficients of a piece.
pub const DEGREES: usize = 6;
/// Between temperatures that differ by less than this share, the difference of two integrals is mostly rounding.
pub const CLOSE: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct Polynomial {
    /// The end of its piece that is nearer to the datum. Powers are of the distance from it.
    pub origin: f64,
    /// From the datum to the origin.
    pub integral: f64,
    /// The constant one first. They are NaN where the law has no finite value.
    pub coefficients: [f64; DEGREES],
}

impl Polynomial {
    pub fn value(&self, temperature: f64) -> f64 {
        let used = self.coefficients.iter().rev().skip_while(|&&coefficient| coefficient == 0.0);
        used.copied().reduce(|sum, next| sum.mul_add(temperature - self.origin, next)).unwrap_or(0.0)
    }

    /// Those of its integral from the origin, ÷ the distance from there.
    pub fn mean_coefficients(&self) -> [f64; DEGREES] {
        std::array::from_fn(|power| self.coefficients[power] / (power + 1) as f64)
    }

    /// From the datum. What has no value adds nothing.
    pub fn integral_to(&self, temperature: f64) -> f64 {
        let mean = Self { coefficients: self.mean_coefficients(), ..*self }.value(temperature);
        if mean.is_nan() { self.integral } else { mean.mul_add(temperature - self.origin, self.integral) }
    }

    /// The same polynomial about another origin.
    fn about(&self, origin: f64) -> Self {
        let mut coefficients = self.coefficients;
        for done in 0..DEGREES {
            for power in (done..DEGREES - 1).rev() {
                coefficients[power] += (origin - self.origin) * coefficients[power + 1];
            }
        }
        Self { origin, integral: self.integral_to(origin), coefficients }
    }
}

#[derive(Clone, Debug)]
pub struct Curve {
    /// Where each piece starts. The first and the last piece have no end.
    pub knots: Vec<f64>,
    pub pieces: Vec<Polynomial>,
}

impl Curve {
    fn piece(&self, temperature: f64) -> &Polynomial {
        &self.pieces[self.knots.partition_point(|&knot| knot <= temperature).saturating_sub(1)]
    }

    pub fn value(&self, temperature: f64) -> f64 {
        self.piece(temperature).value(temperature)
    }

    /// From the datum.
    pub fn integral(&self, temperature: f64) -> f64 {
        self.piece(temperature).integral_to(temperature)
    }

    /// Its mean between two temperatures, which changes smoothly with them even where the law jumps.
    pub fn mean(&self, a: f64, b: f64) -> f64 {
        let [at_a, at_b] = [a, b].map(|temperature| self.value(temperature));
        if a == b {
            return at_a;
        }
        let mean = (self.integral(a) - self.integral(b)) / (a - b);
        let are_close = (a - b).abs() < CLOSE * (a.abs() + b.abs() + 1.0);
        if are_close { mean.max(at_a.min(at_b)).min(at_a.max(at_b)) } else { mean }
    }

    /// The same curve on more `knots`, which hold its own.
    pub(super) fn split_at(&self, knots: &[f64], datum: f64) -> Self {
        let piece = |(index, &start): (usize, &f64)| {
            self.piece(start).about(if start < datum { knots[index + 1] } else { start })
        };
        Self { knots: knots.to_vec(), pieces: knots.iter().enumerate().map(piece).collect() }
    }
}
