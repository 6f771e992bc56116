//! A formula as a kernel in C. It runs a thread for each stored node.

use std::collections::BTreeSet;

use crate::formula::spline::{Reading, Spline};
use crate::formula::{BinaryPrimitive, Code, Offset, Step, UnaryPrimitive};

/// The name of the address at which an input is read.
fn address(input: usize, (di, dj): Offset) -> String {
    format!("at_{input}_{di}_{dj}").replace('-', "m")
}

/// The declarations that lead to that address, in order. Several addresses share the first three.
fn locating(input: usize, (di, dj): Offset) -> [String; 4] {
    let own = format!("a->inputs[{input}]");
    let column = format!("column_{input}_{di}").replace('-', "m");
    let row = format!("row_{input}_{dj}").replace('-', "m");
    let address = address(input, (di, dj));
    [
        format!("const i64 under_{input} = child(&{own}.y, node.j);"),
        format!("const int {column} = input_column(&{own}, node, {di});"),
        format!("const PackedRow {row} = packed_row(&{own}.planes, under_{input} + ({dj}));"),
        format!("GLOBAL const double *{address} = locate_in(&{own}.planes, {row}, {column});"),
    ]
}

/// A spline, as a constant in C.
pub fn spline_constant(Spline { start, pieces, laws, terms }: Spline) -> String {
    format!("spline_of({start}, {pieces}, {laws}, {terms})")
}

fn expression(step: Step) -> String {
    match step {
        Step::Constant(bits) => format!("from_bits({bits:#x}ul)"),
        Step::Parameter(index) => format!("a->parameters[{index}]"),
        Step::Column => "node.i".into(),
        Step::Row => "node.j".into(),
        Step::Read { input, plane, offset } => {
            format!("READ({} + {plane} * a->inputs[{input}].planes.len)", address(input, offset))
        }
        Step::Field => "READ(a->field + node.j * a->pitch + node.i)".into(),
        Step::Spline { spline, law, reading, at } => {
            let function = if reading == Reading::Value { "spline_value" } else { "spline_integral" };
            format!("{function}(a->tables[0], {}, {law}, v{at})", spline_constant(spline))
        }
        Step::Lookup { table, index } => {
            format!("look_up(a->tables[{table}], a->table_lens[{table}], v{index})")
        }
        Step::Unary(operator, a) => {
            let function = match operator {
                UnaryPrimitive::Negate => "-",
                UnaryPrimitive::Abs => "fabs",
                UnaryPrimitive::Sqrt => "sqrt",
                UnaryPrimitive::Floor => "floor",
                UnaryPrimitive::Round => "rint",
                UnaryPrimitive::PowerOfTwo => "power_of_two",
                UnaryPrimitive::Exponent => "exponent_of",
                UnaryPrimitive::Mantissa => "mantissa_of",
            };
            format!("{function}(v{a})")
        }
        Step::Binary(operator, a, b) => {
            let sign = match operator {
                BinaryPrimitive::Add => "+",
                BinaryPrimitive::Subtract => "-",
                BinaryPrimitive::Multiply => "*",
                BinaryPrimitive::Divide => "/",
                BinaryPrimitive::Less => "<",
                BinaryPrimitive::Equal => "==",
            };
            format!("v{a} {sign} v{b}")
        }
        Step::MulAdd(a, b, c) => format!("fma(v{a}, v{b}, v{c})"),
        Step::Select(a, b, c) => format!("v{a} != 0 ? v{b} : v{c}"),
    }
}

pub fn source(code: &Code) -> String {
    let mut lines = vec![
        include_str!("kernels/spline.c").to_owned(),
        include_str!("kernels/formula.c").to_owned(),
        "KERNEL(Evaluate) {".into(),
        "const StoredNode node = stored_node(&a->canvas);".into(),
        "if (!node.exists) return;".into(),
    ];
    let mut declared = BTreeSet::new();
    for (id, &step) in code.steps.iter().enumerate() {
        if let Step::Read { input, offset, .. } = step {
            lines.extend(locating(input, offset).into_iter().filter(|line| declared.insert(line.clone())));
        }
        lines.push(format!("const double v{id} = {};", expression(step)));
    }
    lines.extend(code.guard.map(|guard| format!("if (v{guard} == 0) return;")));
    for (plane, output) in code.outputs.iter().enumerate() {
        lines.push(format!("put(a, node, {plane}, v{output});"));
    }
    lines.join("\n") + "\n}\n"
}
