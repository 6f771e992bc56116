//! Vectors of four numbers and tiles of 4 × 4, whose arithmetic is the same on every instruction set.
//!
//! Whatever takes a `Simd` must be inlined into a `WithSimd`, or it is compiled without those instructions.

use bytemuck::{Pod, Zeroable};
use pulp::{Arch, Simd, WithSimd};

/// The length of a `Quad`. Eight would pad the many small supernodes more, and a solve is bound by its bytes.
pub const SIDE: usize = 4;

pub type Quad = [f64; SIDE];

/// Four columns of four rows.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Tile(pub [Quad; SIDE]);

impl Tile {
    pub const IDENTITY: Self =
        Self([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]]);
}

/// The tiles in the first `panels` columns of a lower triangle that is `height` tiles high.
#[inline(always)]
pub fn tiles_before(panels: usize, height: usize) -> usize {
    panels * (2 * height + 1 - panels) / 2
}

/// Entry (i, j) of such a triangle, stored panel by panel, is its number `column_offset(j) + row_offset(i)`.
#[inline(always)]
pub fn column_offset(column: usize, height: usize) -> usize {
    let panel = column / SIDE;
    (tiles_before(panel, height) - panel) * SIDE * SIDE + column % SIDE * SIDE
}

#[inline(always)]
pub fn row_offset(row: usize) -> usize {
    row / SIDE * SIDE * SIDE + row % SIDE
}

/// Does some work with the widest vectors of `arch` that fit in a `Quad`.
pub fn dispatch<W: WithSimd>(arch: Arch, work: W) -> W::Output {
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(set) => Simd::vectorize(*set, work),
        #[cfg(target_arch = "x86_64")]
        Arch::V3(set) => Simd::vectorize(set, work),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(set) => Simd::vectorize(set, work),
        _ => Simd::vectorize(pulp::Scalar::new(), work),
    }
}

/// One of the vectors that make up a `Quad`.
#[inline(always)]
fn load<S: Simd>(quad: &Quad, vector: usize) -> S::f64s {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&quad[vector * S::F64_LANES..][..S::F64_LANES]))
}

#[inline(always)]
fn store<S: Simd>(quad: &mut Quad, vector: usize, value: S::f64s) {
    quad[vector * S::F64_LANES..][..S::F64_LANES].copy_from_slice(bytemuck::cast_slice(&[value]));
}

#[inline(always)]
pub fn add<S: Simd>(simd: S, a: Quad, b: Quad) -> Quad {
    let mut result = [0.0; SIDE];
    for vector in 0..SIDE / S::F64_LANES {
        store::<S>(&mut result, vector, simd.add_f64s(load::<S>(&a, vector), load::<S>(&b, vector)));
    }
    result
}

#[inline(always)]
pub fn mul<S: Simd>(simd: S, a: Quad, b: Quad) -> Quad {
    let mut result = [0.0; SIDE];
    for vector in 0..SIDE / S::F64_LANES {
        store::<S>(&mut result, vector, simd.mul_f64s(load::<S>(&a, vector), load::<S>(&b, vector)));
    }
    result
}

/// aᵢ bᵢ + cᵢ, rounded once.
#[inline(always)]
pub fn mul_add<S: Simd>(simd: S, a: Quad, b: Quad, c: Quad) -> Quad {
    let mut result = [0.0; SIDE];
    for vector in 0..SIDE / S::F64_LANES {
        store::<S>(
            &mut result,
            vector,
            simd.mul_add_f64s(load::<S>(&a, vector), load::<S>(&b, vector), load::<S>(&c, vector)),
        );
    }
    result
}

/// y + T x, column by column.
#[inline(always)]
pub fn add_product<S: Simd>(simd: S, tile: &Tile, x: Quad, mut y: Quad) -> Quad {
    for (&column, factor) in tile.0.iter().zip(x) {
        y = mul_add(simd, column, [factor; SIDE], y);
    }
    y
}

#[inline(always)]
pub fn total([a, b, c, d]: Quad) -> f64 {
    (a + b) + (c + d)
}

/// The `total` of each.
#[inline(always)]
pub fn totals<S: Simd>(simd: S, [a, b, c, d]: [Quad; SIDE]) -> Quad {
    let ab = add(simd, [a[0], b[0], a[2], b[2]], [a[1], b[1], a[3], b[3]]);
    let cd = add(simd, [c[0], d[0], c[2], d[2]], [c[1], d[1], c[3], d[3]]);
    add(simd, [ab[0], ab[1], cd[0], cd[1]], [ab[2], ab[3], cd[2], cd[3]])
}
