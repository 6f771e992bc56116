//! Random cases with every kind of grid, body, shape and contact.

use fastrand::Rng;

use crate::accuracy::graded::smoothly_graded;
use crate::support::random::{Way, assert_one_answer, condition, pick};
use crate::support::{Plate, assert_near, assert_within};

/// The parts of a case on the unit square.
struct Draw {
    grid: String,
    /// Those that fill, and then those that heat.
    shapes: String,
    heaters: String,
    boundaries: Vec<String>,
}

/// A quadrilateral from one point to another.
fn strip(width: f64, [[x0, y0], [x1, y1]]: [[f64; 2]; 2]) -> String {
    format!("polygon = [[{x0}, {y0}], [{}, {y0}], [{}, {y1}], [{x1}, {y1}]]", x0 + width, x1 + width)
}

/// With about so many `cells` a side, which carry its parts. Its loads vary in time if `varies`.
fn draw(rng: &mut Rng, cells: usize, varies: bool) -> Draw {
    let walls = pick(rng, &["cut", "cut", "cut", "staircase"]);
    for _attempt in 0..100 {
        let draw = draw_any(rng, cells, varies, walls);
        let Draw { grid, shapes, heaters, boundaries } = &draw;
        let plate = Plate::new(&format!(
            "{grid}
            material = [{{ name = 'a', conductivity = 1.5 }}, {{ name = 'b', conductivity = 40 }}]
            region = [{shapes} {heaters}]
            boundary = [{}]
            {CONTACTS}",
            boundaries.join(", ")
        ));
        let checked = plate.tool(&[&"check", &plate.case()]);
        let refusal = String::from_utf8_lossy(&checked.stderr);
        // A grid that is graded to its thin parts would be too large.
        if checked.status.success() && !String::from_utf8_lossy(&checked.stdout).contains("thin parts") {
            return draw;
        }
        assert!(
            checked.status.success() || refusal.contains("the grid carries such a part only with"),
            "{refusal}"
        );
    }
    panic!("no grid carried its parts")
}

fn draw_any(rng: &mut Rng, cells: usize, varies: bool, walls: &str) -> Draw {
    let body = pick(rng, &["", "", "axisymmetric = true,", "thickness = 0.3,"]);
    let periodic = if body.starts_with("axi") {
        pick(rng, &["", "'y'"])
    } else {
        pick(rng, &["", "", "'x'", "'x', 'y'"])
    };
    let [columns, rows] = [(); 2].map(|()| rng.usize(cells..4 * cells / 3));
    let nodes = match rng.u8(..4) {
        0 => format!("x = {}, y = {}", smoothly_graded(columns, 0.0, 0.5), smoothly_graded(rows, 0.0, -0.3)),
        1 => format!(
            "spacing = {{ min = {}, max = {} }}, size = [1, 1]",
            1.0 / cells as f64,
            3.0 / cells as f64
        ),
        2 => format!("nodes = [{}, {}], refine = 2, size = [1, 1]", columns / 2, rows / 2),
        _ => format!("nodes = [{columns}, {rows}], size = [1, 1]"),
    };
    let mut near = |centre: f64| centre + 0.04 * (rng.f64() - 0.5);
    let [hole, held, inset, seam] =
        [[0.5, 0.5], [0.2, 0.8], [0.76, 0.25], [0.0, 0.4]].map(|centre| centre.map(&mut near));
    let [fin, crack] = [[[0.25, 0.12], [0.4, 0.44]], [[0.8, 0.65], [0.7, 0.85]]]
        .map(|ends| ends.map(|end| end.map(&mut near)));
    let wobble = if varies { pick(rng, &["(1 + sin(900 * t))", "(1 + 99 * t)"]) } else { "1" };
    let shapes = format!(
        "{{ material = 'b', x = [{}, {}], y = [{}, {}], initial = 70 }},
        {{ name = 'rod', material = 'a', circle = {{ centre = {seam:?}, radius = 0.13 }} }},
        {{ material = 'b', {} }},
        {{ void = true, {} }},
        {{ name = 'hole', void = true, circle = {{ centre = {hole:?}, radius = {} }} }},
        {{ name = 'matrix', source = 0, where = '(x - {})^2 + (y - {})^2 > 0.13^2 && x < 0.3' }},",
        inset[0] - 0.1,
        inset[0] + 0.1,
        inset[1] - 0.1,
        inset[1] + 0.1,
        strip(0.15 + 0.03 * rng.f64(), fin),
        strip(0.07 + 0.03 * rng.f64(), crack),
        0.13 + 0.03 * rng.f64(),
        seam[0],
        seam[1]
    );
    let travel = if varies { "900 * t" } else { "0" };
    let heaters = format!(
        "{{ source = {}, x = [0, 0.77] }},
        {{ polygon = [[0.3, 0.1], [0.9, 0.4], [0.6, 0.7]], power = '3 * {wobble}', add = true }},
        {{ at = [0.93, 0.07], power = '0.1 * {wobble}' }},",
        pick(
            rng,
            &["0", "'40 * x - y'", &format!("'1e3 * exp(-1e4 * ((x - 0.3 - {travel})^2 + (y - 0.3)^2))'")]
        )
    );
    let mut boundaries = vec![
        "{ on = 'hole', convection = { coefficient = 300, ambient = 9 } }".to_owned(),
        format!("{{ name = 'rim', on = 'hole', y = [0.5, 1], add = false, {} }}", condition(rng, varies)),
        format!(
            "{{ name = 'lamp', on = 'hole', y = [0, 0.48], x = [0.5, 1], power = '{wobble}', add = true }}"
        ),
    ];
    for (side, axis) in [("right", 'x'), ("bottom", 'y'), ("top", 'y')] {
        if !periodic.contains(axis) {
            boundaries.push(format!("{{ on = '{side}', x = [0.213, 1], {} }}", condition(rng, varies)));
        }
    }
    if body.starts_with("thick") {
        boundaries.push(format!(
            "{{ on = ['front', 'back'], convection = {{ coefficient = 2, ambient = '5 * {wobble}' }} }}"
        ));
        boundaries.push("{ on = 'front', where = 'x + y < 0.9', add = false, flux = 'x', radiation = { emissivity = 0.1, ambient = 20 } }".into());
    }
    let held = format!(
        "{{ name = 'held', circle = {{ centre = {held:?}, radius = 0.08 }}, temperature = '30 * {wobble}' }},"
    );
    Draw {
        grid: format!("grid = {{ {nodes}, {body} walls = '{walls}', periodic = [{periodic}] }}"),
        shapes,
        heaters: heaters + &held,
        boundaries,
    }
}

const CONTACTS: &str = "contact = [{ between = ['rod', 'matrix'], resistance = 0.3 }]";

/// A well-posed case. Four seeds in a row go through the four solvers.
pub fn case(seed: u64, cells: usize) -> String {
    let rng = &mut Rng::with_seed(seed);
    let varies = seed % 4 >= 2 && rng.u8(..4) > 0;
    let Draw { grid, shapes, heaters, boundaries } = draw(rng, cells, varies);
    let solver = match seed % 4 {
        0 => "solve = { method = 'jacobi', tolerance = 0, max_iterations = 77 }".into(),
        1 => "solve = { error_bound = true }".into(),
        2 => format!("time = {{ scheme = 'explicit', end = {:e} }}", 0.3 / (cells * cells) as f64),
        _ => "time = { step = 0.0002, end = 0.0005 }".into(),
    };
    format!(
        "{grid}
        material = [
          {{ name = 'a', conductivity = 1.5, density = 2, specific_heat = 1.5 }},
          {{ name = 'b', conductivity = {}, density = 9, specific_heat = 3 }},
        ]
        region = [{shapes} {heaters}]
        boundary = [{}]
        {CONTACTS}
        probe = [{{ name = 'p', at = [0.11, 0.37] }}, {{ name = 'q', at = [0.63, 0.25] }}]
        initial.temperature = '20 + 10 * sin(9 * x) * cos(5 * y)'
        {solver}",
        pick(rng, &["40", "[3, 8]", "0.01"]),
        boundaries.join(", "),
    )
}

/// The same, with properties and loads that vary: in the place alone for one seed in three.
pub fn varying_case(seed: u64, cells: usize) -> String {
    let of = |linear, nonlinear| if seed.is_multiple_of(3) { linear } else { nonlinear };
    let material = of(
        "conductivity = '1.5 + sin(9 * x * y)', density = '2 + y', specific_heat = 1.5",
        "conductivity = '(1 + x) * k(T) + y', density = '2 + y', specific_heat = '1 + exp(-((T - 25) / 3)^2)', \
         melting = { at = 21, latent_heat = 5 }",
    );
    let case = case(seed, cells)
        .replace("conductivity = 1.5, density = 2, specific_heat = 1.5", material)
        .replace("coefficient = 300,", of("coefficient = 300,", "coefficient = '300 + abs(T)',"))
        .replace(
            "x = [0, 0.77] },",
            of("x = [0, 0.77] },", "x = [0, 0.77] }, { source = 'k(T) * x - T', y = [0, 0.5], add = true },"),
        )
        .replace("step = 0.0002", if seed % 8 < 4 { "step = 0.0002" } else { "tolerance = 5" })
        .replace("error_bound = true", of("error_bound = true", "error_bound = false"));
    format!("table = [{{ name = 'k', points = [[0, 0.2], [22, 0.5], [22, 2], [90, 1]] }}]\n{case}")
}

#[test]
fn random_varying_materials_have_one_answer() {
    for seed in 0..16 {
        let threads: (usize, &[&str], &[_]) = (1, &["--threads", "3"], &[("HEATWRIGHT_VECTORS", "scalar")]);
        let ranks: (usize, &[&str], &[_]) = (3, &["--weights", "5,1,3"], &[]);
        assert_one_answer(&varying_case(seed, if seed < 14 { 30 } else { 60 }), &[threads, ranks]);
    }
}

#[test]
fn random_varying_materials_balance_their_heat() {
    for seed in 0..12 {
        let outcome = Plate::new(&varying_case(4 * seed + 1, 30)).solve(&[]);
        assert_near(outcome.number("heat_imbalance"), 0.0, 1e-6);
    }
}

/// Cases that multigrid smooths by whole rows, because their materials conduct best along different axes. Some of their
/// grids have an odd number of rows around a periodic seam, where two rows of one colour are neighbours.
pub fn line_smoothed_cases() -> [String; 3] {
    let grids = ["[257, 132]", "[600, 132], periodic = ['x', 'y']", "[97, 135], periodic = ['y']"];
    grids.map(|nodes| {
        format!(
            "grid = {{ size = [1, 1], walls = 'staircase', nodes = {nodes} }}
            material = [{{ name = 'a', conductivity = [1, 40] }}, {{ name = 'b', conductivity = [300, 0.5] }}]
            region = [
              {{ material = 'b', x = [0.1, 0.6], y = [0, 0.4], source = 100 }},
              {{ name = 'hole', void = true, circle = {{ centre = [0.7, 0.6], radius = 0.1 }} }},
            ]
            boundary = [{{ on = 'hole', temperature = 1 }}]"
        )
    })
}

#[test]
fn line_smoothing_has_one_answer() {
    let threads: Way = (1, &["--threads", "3"], &[]);
    let thin_slabs: Way = (4, &["--weights", "40,1,2,30"], &[]);
    for case in line_smoothed_cases() {
        assert_one_answer(&case, &[threads, thin_slabs]);
    }
}

#[test]
fn random_shapes_have_one_answer() {
    for seed in 0..32 {
        let threads: (usize, &[&str], &[_]) = (1, &["--threads", "3"], &[]);
        let ranks: (usize, &[&str], &[_]) =
            (3, &["--weights", "5,1,3"], &[("HEATWRIGHT_DEPTH", ["2", "7"][seed as usize / 4 % 2])]);
        assert_one_answer(&case(seed, if seed < 24 { 30 } else { 100 }), &[threads, ranks]);
    }
}

#[test]
fn random_shapes_balance_their_heat_and_keep_to_their_error_bound() {
    for seed in 0..24 {
        let plate = Plate::new(&case(4 * seed + 1, 30));
        let exact = plate.solve(&[]);
        assert_near(exact.number("heat_imbalance"), 0.0, 1e-6);
        assert!(
            exact.number("error_bound") < 1e-3 && exact.number("iterations") < 60.0,
            "{:#}",
            exact.summary
        );
        let exact = exact.field();
        let early = plate.solve(&["solve.method=jacobi", "solve.tolerance=1e-3"]);
        let error = (early.field() - exact).fold(0.0, |most, gap| gap.abs().max(most));
        assert!(1e-3 < error && error <= early.number("error_bound"), "{error} against {:#}", early.summary);
    }
}

#[test]
fn random_shapes_store_the_heat_that_comes_in() {
    for seed in 0..16 {
        let Draw { grid, shapes, .. } = draw(&mut Rng::with_seed(seed), 30, false);
        // With one capacity throughout, the mean temperature tells the heat.
        let plate = |source: f64, end: f64| {
            Plate::new(&format!(
                "{grid}
                material = [
                  {{ name = 'a', conductivity = 1.5, density = 2, specific_heat = 1 }},
                  {{ name = 'b', conductivity = 20, density = 1, specific_heat = 2 }},
                ]
                region = [{shapes} {{ source = {source} }}, {{ at = [0.93, 0.07], power = '4000 * (t < 1e-4)' }}]
                boundary = [{{ on = 'hole', power = 5000 }}]
                {CONTACTS}
                time = {{ scheme = '{}', end = {end:e} {} }}",
                ["explicit", "implicit"][seed as usize % 2],
                ["", ", step = 1e-4"][seed as usize % 2]
            ))
        };
        let start = plate(0.0, 1e-20).solve(&[]).number("temperature/mean");
        let outcome = plate(1.0, 3e-4).solve(&[]);
        let volume = outcome.number("heat_source");
        let stored = 2.0 * volume * (outcome.number("temperature/mean") - start);
        let supplied = (5000.0 + volume) * 3e-4 + 4000.0 * 1e-4;
        assert_within(outcome.number("energy/stored"), supplied, 1e-8);
        // Beside a contact the mean counts each side at its own temperature, where a node stores its heat at one.
        assert_within(stored, supplied, 1e-3);
    }
}
