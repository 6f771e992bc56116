//! Running a formula on the CPU: each step in turn, on a few segments of a row at once.

use super::Cpu;
use super::field::PAD;
use super::spline::Cursor;
use super::vectors::{Vectors, apart, vectors, vectors_mut};
use crate::backend::packing::SEGMENT;
use crate::backend::planes::{Evaluation, Input};
use crate::formula::{BinaryPrimitive, Code, Id, Offset, Step, UnaryPrimitive};

/// The segments that go through the steps together: enough to pay for each step's dispatch.
pub const BATCH: usize = 4;

pub type SegmentValues = [f64; SEGMENT];
pub type Register = [SegmentValues; BATCH];
/// The fine nodes under a register's coarse ones.
type Pairs = [[f64; 2]; BATCH * SEGMENT];

/// 0, 1, 2, …
const COUNTING: SegmentValues = {
    let mut numbers = [0.0; SEGMENT];
    let mut k = 0;
    while k < SEGMENT {
        numbers[k] = k as f64;
        k += 1;
    }
    numbers
};

/// A formula's steps, with a register assigned to each value. A register is reused once its value has been read for the
/// last time, so that all registers stay in cache.
pub struct Program {
    /// The registers that hold one number throughout.
    numbers: Vec<(Id, f64)>,
    /// The steps that depend only on those constant registers, and so are taken once.
    preamble: Vec<(Id, Step)>,
    steps: Vec<(Id, Step)>,
    pub outputs: Vec<Id>,
    pub guard: Option<Id>,
    pub registers: usize,
}

/// Stands for the last use of a value whose register is never given to another.
const NEVER: usize = usize::MAX;

/// For each step, the last one that reads it.
fn last_uses(code: &Code) -> Vec<usize> {
    let mut last_use = vec![0; code.steps.len()];
    for (id, step) in code.steps.iter().enumerate() {
        for operand in step.operands() {
            last_use[operand] = id;
        }
    }
    for &id in code.outputs.iter().chain(&code.guard) {
        last_use[id] = NEVER;
    }
    last_use
}

impl Program {
    pub fn new(code: &Code, parameters: &[f64]) -> Self {
        let mut last_use = last_uses(code);

        let mut numbers = Vec::new();
        let mut preamble = Vec::new();
        let mut steps = Vec::new();
        let mut registers = 0;
        let mut register_of = Vec::new();
        let mut is_uniform: Vec<bool> = Vec::new();
        let mut free = Vec::new();
        for (id, &step) in code.steps.iter().enumerate() {
            is_uniform.push(match step {
                Step::Column | Step::Row | Step::Read { .. } | Step::Field => false,
                _ => step.operands().all(|operand| is_uniform[operand]),
            });
            for operand in step.operands() {
                if last_use[operand] == id {
                    free.push(register_of[operand]);
                    last_use[operand] = NEVER;
                }
            }
            let reused = if is_uniform[id] { None } else { free.pop() };
            let register = reused.unwrap_or(registers);
            registers = registers.max(register + 1);
            let renamed = step.renamed(|operand| register_of[operand]);
            match step {
                Step::Constant(bits) => numbers.push((register, f64::from_bits(bits))),
                Step::Parameter(index) => numbers.push((register, parameters[index])),
                _ if is_uniform[id] => preamble.push((register, renamed)),
                _ => steps.push((register, renamed)),
            }
            if is_uniform[id] {
                last_use[id] = NEVER;
            }
            register_of.push(register);
        }
        let outputs = code.outputs.iter().map(|&id| register_of[id]).collect();
        Self { numbers, preamble, steps, outputs, guard: code.guard.map(|id| register_of[id]), registers }
    }

    /// Comes before the first `run` on some registers.
    #[inline(always)]
    pub fn prepare<S: Vectors>(&self, simd: S, evaluation: &Evaluation<Cpu>, registers: &mut [Register]) {
        for &(register, number) in &self.numbers {
            registers[register] = [[number; SEGMENT]; BATCH];
        }
        take_steps(simd, &self.preamble, evaluation, 0, &[0; BATCH], registers);
    }

    /// Computes the outputs for up to `BATCH` segments of row `j`.
    #[inline(always)]
    pub fn run<S: Vectors>(
        &self,
        simd: S,
        evaluation: &Evaluation<Cpu>,
        j: isize,
        segments: &[usize],
        registers: &mut [Register],
    ) {
        take_steps(simd, &self.steps, evaluation, j, segments, registers);
    }
}

#[inline(always)]
fn take_steps<S: Vectors>(
    simd: S,
    steps: &[(Id, Step)],
    evaluation: &Evaluation<Cpu>,
    j: isize,
    segments: &[usize],
    registers: &mut [Register],
) {
    apart!(
        simd,
        for &(to, step) in steps {
            take_step(simd, (to, step), evaluation, j, segments, registers);
        }
    );
}

#[inline(always)]
fn take_step<S: Vectors>(
    simd: S,
    (to, step): (Id, Step),
    evaluation: &Evaluation<Cpu>,
    j: isize,
    segments: &[usize],
    registers: &mut [Register],
) {
    let mut work = Operation { registers, to, len: segments.len() };
    match step {
        Step::Constant(_) | Step::Parameter(_) => {}
        Step::Column => {
            for (values, segment) in registers[to].iter_mut().zip(segments) {
                let first = (segment * SEGMENT) as f64;
                for k in 0..SEGMENT {
                    values[k] = first + COUNTING[k];
                }
            }
        }
        Step::Row => registers[to] = [[j as f64; SEGMENT]; BATCH],
        Step::Read { input, plane, offset } => {
            read(&evaluation.inputs[input], plane, offset, j, segments, &mut registers[to]);
        }
        Step::Field => {
            let row = evaluation.field.expect("the formula is given its field").padded(j);
            for (values, segment) in registers[to].iter_mut().zip(segments) {
                values.copy_from_slice(&row[PAD + segment * SEGMENT..][..SEGMENT]);
            }
        }
        Step::Spline { spline, law, reading, at } => {
            let count = segments.len() * SEGMENT / S::F64_LANES;
            let given = registers[at];
            let found = vectors_mut::<S>(registers[to].as_flattened_mut(), count);
            Cursor::new(spline, evaluation.tables[0]).read(
                simd,
                law,
                reading,
                vectors::<S>(given.as_flattened(), count),
                found,
            );
        }
        Step::Lookup { table, index } => {
            for (k, _) in segments.iter().enumerate() {
                registers[to][k] = look_up(evaluation.tables[table], &registers[index][k]);
            }
        }
        Step::Unary(operator, a) => work.unary(operator, a),
        Step::Binary(operator, a, b) => work.binary(operator, [a, b]),
        Step::MulAdd(a, b, c) => work.each([a, b, c], |a, b, c| a.mul_add(b, c)),
        Step::Select(a, b, c) => work.each([a, b, c], |a, b, c| if a != 0.0 { b } else { c }),
    }
}

/// One step's work.
struct Operation<'a> {
    registers: &'a mut [Register],
    to: Id,
    len: usize,
}

impl Operation<'_> {
    #[inline(always)]
    fn each(&mut self, [a, b, c]: [Id; 3], operation: impl Fn(f64, f64, f64) -> f64) {
        for segment in 0..self.len.min(BATCH) {
            let a = &self.registers[a][segment];
            let b = &self.registers[b][segment];
            let c = &self.registers[c][segment];
            let mut results = [0.0; SEGMENT];
            for k in 0..SEGMENT {
                results[k] = operation(a[k], b[k], c[k]);
            }
            self.registers[self.to][segment] = results;
        }
    }

    #[inline(always)]
    fn unary(&mut self, operator: UnaryPrimitive, a: Id) {
        /// Adding this to a small whole number leaves that in the last bits, with the exponent's bias.
        const SHIFT: f64 = (1_u64 << 52) as f64 + 1023.0;
        const FRACTION: u64 = (1 << 52) - 1;
        let operands = [a; 3];
        match operator {
            UnaryPrimitive::Negate => self.each(operands, |a, _, _| -a),
            UnaryPrimitive::Abs => self.each(operands, |a, _, _| a.abs()),
            UnaryPrimitive::Sqrt => self.each(operands, |a, _, _| a.sqrt()),
            UnaryPrimitive::Floor => self.each(operands, |a, _, _| a.floor()),
            UnaryPrimitive::Round => self.each(operands, |a, _, _| a.round_ties_even()),
            UnaryPrimitive::PowerOfTwo => {
                self.each(operands, |a, _, _| f64::from_bits((a + SHIFT).to_bits() << 52))
            }
            UnaryPrimitive::Exponent => self.each(operands, |a, _, _| {
                f64::from_bits(SHIFT.to_bits() & !FRACTION | a.to_bits() >> 52) - SHIFT
            }),
            UnaryPrimitive::Mantissa => {
                self.each(operands, |a, _, _| f64::from_bits(a.to_bits() & FRACTION | 1_f64.to_bits()));
            }
        }
    }

    #[inline(always)]
    fn binary(&mut self, operator: BinaryPrimitive, [a, b]: [Id; 2]) {
        let operands = [a, b, b];
        match operator {
            BinaryPrimitive::Add => self.each(operands, |a, b, _| a + b),
            BinaryPrimitive::Subtract => self.each(operands, |a, b, _| a - b),
            BinaryPrimitive::Multiply => self.each(operands, |a, b, _| a * b),
            BinaryPrimitive::Divide => self.each(operands, |a, b, _| a / b),
            BinaryPrimitive::Less => self.each(operands, |a, b, _| if a < b { 1.0 } else { 0.0 }),
            BinaryPrimitive::Equal => self.each(operands, |a, b, _| if a == b { 1.0 } else { 0.0 }),
        }
    }
}

#[inline(always)]
fn read(input: &Input<Cpu>, plane: usize, (di, dj): Offset, j: isize, segments: &[usize], to: &mut Register) {
    let packing = &input.planes.packing;
    let values = &input.planes.values[plane * packing.len..];
    let row = dj + input.coarsening.map_or(j, |by| by.y.child(j));
    // Within a stored row, a node's west and east neighbours lie beside it.
    let is_beside = di == 0 || (di.abs() == 1 && !packing.outline.columns.periodic);
    let is_halved = input.coarsening.is_some_and(|by| by.x.halved);
    if is_beside && !is_halved && segments.last().is_some_and(|&last| last < packing.segments) {
        let row = packing.row(row);
        for (out, &segment) in to.iter_mut().zip(segments) {
            out.copy_from_slice(&values[row.segment(segment).wrapping_add_signed(di)..][..SEGMENT]);
        }
        return;
    }
    let mut rest = &mut to[..];
    for run in segments.chunk_by(|a, b| a + 1 == *b) {
        let out = rest.split_off_mut(..run.len()).unwrap_or_default().as_flattened_mut();
        let first = (run[0] * SEGMENT) as isize;
        if is_halved {
            let mut pairs: Pairs = [[0.0; 2]; BATCH * SEGMENT];
            packing.unpack(values, 0, (2 * first + di, row), pairs[..out.len()].as_flattened_mut());
            for (value, pair) in out.iter_mut().zip(&pairs) {
                *value = pair[0];
            }
        } else {
            packing.unpack(values, 0, (first + di, row), out);
        }
    }
}

/// Indices that are all the same, or that count up, need no gathering.
#[inline(always)]
fn look_up(table: &[f64], indices: &SegmentValues) -> SegmentValues {
    let entry = |index: f64| table[(index as u32 as usize).min(table.len() - 1)];
    let first = indices[0];
    let mut all_same = true;
    let mut count_up = true;
    for k in 0..SEGMENT {
        all_same &= indices[k] == first;
        count_up &= indices[k] == first + COUNTING[k];
    }
    if all_same {
        return [entry(first); SEGMENT];
    }
    if first >= 0.0
        && count_up
        && let Some(entries) = table.get(first as usize..).and_then(<[f64]>::first_chunk)
    {
        return *entries;
    }
    let mut entries = [0.0; SEGMENT];
    for k in 0..SEGMENT {
        entries[k] = entry(indices[k]);
    }
    entries
}
