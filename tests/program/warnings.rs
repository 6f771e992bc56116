//! What the grid draws wrongly, or the user cannot have meant, is never passed over in silence.

use crate::support::{Outcome, Plate};

const CURE: &str = "walls = \"cut\"";

/// A unit square of 100 × 100 cells that is cooled below, with a second material.
fn square(regions: &str, boundaries: &str) -> Plate {
    Plate::new(&format!(
        "grid = {{ nodes = [101, 101], size = [1, 1] }}
        material = [{{ name = 'steel', conductivity = 50 }}, {{ name = 'foam', conductivity = 0.03 }}]
        region = [{regions}]
        boundary = [{{ on = 'bottom', temperature = 0 }}, {boundaries}]"
    ))
}

fn ring(name: &str, fill: &str, inner: f64, outer: f64) -> String {
    format!(
        "{{ name = '{name}', {fill}, where = 'abs(sqrt((x - 0.5)^2 + (y - 0.5)^2) - {}) < {}' }},",
        (inner + outer) / 2.0,
        (outer - inner) / 2.0
    )
}

fn solved(regions: &str) -> Outcome {
    square(regions, "").solve(&[])
}

#[test]
fn a_staircase_names_what_it_gets_wrong_and_cut_walls_cure_it() {
    let disc = |radius: f64| format!("circle = {{ centre = [0.5, 0.5], radius = {radius} }}");
    let overpainted = format!(
        "{{ name = 'part', material = 'foam', {} }}, {{ material = 'steel', {} }}",
        disc(0.32),
        disc(0.3)
    );
    let spot = "'exp(-2 * ((x - 0.5)^2 + (y - 0.5)^2) / 0.005^2)'";
    let faults = [
        (ring("part", "material = 'foam'", 0.3, 0.301), "", "leaks"),
        (ring("part", "material = 'foam'", 0.3, 0.31), "", "1.0 cells thick"),
        (ring("part", "material = 'foam'", 0.3, 0.34), "", "4.0 cells thick"),
        (overpainted, "", "2.0 cells thick"),
        (format!("{{ name = 'part', source = 1, {} }}", disc(0.015)), "", "57% of its true area"),
        (format!("{{ name = 'part', source = 1, {} }}", disc(0.004)), "", "holds no cell's centre"),
        (format!("{{ name = 'part', source = {spot} }}"), "", "19% of its true heat"),
        ("{ name = 'part', material = 'foam', y = [0.5, 0.503] }".into(), "", "misses the grid lines"),
        (
            String::new(),
            "{ name = 'part', on = 'top', x = [0.494, 0.506], flux = 1 }",
            "167% of its true area",
        ),
        (
            String::new(),
            "{ name = 'part', on = 'top', flux = 'exp(-((x - 0.5) / 0.002)^2)' }",
            "of its true heat",
        ),
    ];
    for (regions, boundaries, words) in faults {
        let plate = square(&regions, boundaries);
        plate.solve(&[]).warned(&["\"part\"", words, CURE]);
        plate.solve(&["grid.walls=cut"]).unwarned();
    }
}

#[test]
fn several_faults_make_one_warning() {
    let regions = ring("liner", "material = 'foam'", 0.3, 0.31)
        + "{ name = 'cable', source = 1, circle = { centre = [0.5, 0.5], radius = 0.015 } }";
    solved(&regions).warned(&["\"liner\"", "\"cable\""]);
}

#[test]
fn ordinary_shapes_get_no_warning() {
    let ordinary = [
        "{ void = true, circle = { centre = [0.5, 0.5], radius = 0.04 } }".into(),
        "{ material = 'foam', circle = { centre = [0.41, 0.53], radius = 0.1 } }".into(),
        "{ material = 'foam', polygon = [[0.1, 0.1], [0.9, 0.2], [0.4, 0.8]] }".into(),
        "{ material = 'foam', y = [0.5, 0.51] }, { void = true, where = 'x + y > 1.7' }".into(),
        "{ material = 'foam', where = 'abs(y - 0.505) < 0.005' }".into(),
        "{ source = 'exp(-((x - 0.5)^2 + (y - 0.5)^2) / 0.03^2)' }, { source = 'x * y', add = true }".into(),
        "{ power = 3, circle = { centre = [0.5, 0.5], radius = 0.015 } }".into(),
        "{ power = 3, circle = { centre = [0.5, 0.5], radius = 0.001 } }".into(),
        ring("lagging", "material = 'foam'", 0.2, 0.35),
    ];
    for regions in ordinary {
        solved(&regions).unwarned();
    }
}

#[test]
fn cells_that_meet_at_a_corner_are_said_to_conduct() {
    let plate = square(
        "{ name = 'a', void = true, x = [0, 0.5], y = [0.5, 1] }, { name = 'b', void = true, x = [0.5, 1], y = [0, 0.5] }",
        "{ on = 'top', temperature = 1 }",
    );
    for walls in ["grid.walls=staircase", "grid.walls=cut"] {
        plate.solve(&[walls]).warned(&["conduct", "corner at (0.5, 0.5)", "\"a\"", "\"b\""]);
    }
    plate.run(3, &["--overwrite"]).warned(&["corner at (0.5, 0.5), "]);
}

#[test]
fn a_heat_flow_without_a_limit_is_said_to_have_none() {
    square("", "{ on = 'left', temperature = 100 }")
        .solve(&[])
        .warned(&["\"bottom\" and \"left\"", "no limit"]);
    square("", "{ on = 'left', temperature = '100 * sin(pi * y)' }").solve(&[]).unwarned();
    square("", "{ on = 'left', y = [0.1, 1], temperature = 100 }").solve(&[]).unwarned();
}

#[test]
fn a_start_that_was_not_meant_is_refused_or_gets_a_warning() {
    let plate = Plate::new(
        "temperature_unit = 'K'
        grid.nodes = [5, 5]
        boundary = [{ on = 'top', convection = { coefficient = 100, ambient = 298 } }]
        time = { end = 1, step = 0.5 }",
    );
    plate.run(1, &[]).refused(2, &["0 K", "initial.temperature"]);
    plate.solve(&["region=[{ initial = 298 }]"]).unwarned();

    let resumed = |start: &str| plate.run(1, &["--resume", "--set", "time.end=2", "--set", start]).expect(0);
    plate.solve(&["initial.temperature=298"]).unwarned();
    resumed("initial.temperature=298.0").unwarned();
    plate.solve(&["initial.temperature=298"]);
    resumed("initial.temperature=400").warned(&["initial temperature differs", "--overwrite"]);
}

#[test]
fn what_has_no_effect_gets_a_warning() {
    solved("{ name = 'far', material = 'foam', circle = { centre = [3, 3], radius = 1 } }")
        .warned(&["\"far\" covers nothing"]);
    let plate = square("{ name = 'pipe', void = true, where = 'x^2 + (y - 0.5)^2 < 0.1^2' }", "");
    plate.solve(&["grid.periodic='x'"]).warned(&["\"pipe\"", "seam", "`circle`"]);
    plate.solve(&["contact=[{ between = ['steel', 'foam'], resistance = 1 }]"]).warned(&["meet nowhere"]);
}

#[test]
fn radiation_through_a_coat_thinner_than_a_cell_gets_a_warning() {
    let hole = "{ name = 'hole', void = true, circle = { centre = [0.5, 0.5], radius = 0.2 } }";
    let coat = "{ material = 'foam', circle = { centre = [0.5, 0.5], radius = 0.201 } },";
    let fire = "{ on = 'hole', radiation = { emissivity = 0.9, ambient = 900 } }";
    square(&format!("{coat} {hole}"), fire)
        .solve(&["grid.walls=cut"])
        .warned(&["\"hole\" radiates", "thinner than a cell"]);
    square(hole, fire).solve(&["grid.walls=cut"]).unwarned();
}
