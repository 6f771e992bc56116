//! Tips and notches that stop just short of a side, or of each other, on a plate of 32 × 32 cells.

use fastrand::Rng;

use crate::support::{Outcome, Plate};

const CONDUCTOR: &str = "material = 'b'";
const VOID: &str = "void = true";
const SPACING: &str = "spacing = 1";
const NODES: &str = "nodes = [33, 33]";

/// A region with its tip at a point. It points in a `direction`, and its faces lie `half_angle` to either side, in degrees.
fn wedge(fill: &str, tip: [f64; 2], direction: f64, half_angle: f64) -> String {
    let [left, right] = [direction + half_angle, direction - half_angle].map(|angle| {
        let (sine, cosine) = angle.to_radians().sin_cos();
        [tip[0] - 100.0 * cosine, tip[1] - 100.0 * sine]
    });
    format!("{{ {fill}, polygon = {:?} }},", [tip, left, right])
}

fn solve(regions: &str, grid: &str) -> Outcome {
    let case = format!(
        "grid = {{ {grid}, size = [32, 32] }}
        material = [{{ name = 'a', conductivity = 1 }}, {{ name = 'b', conductivity = 300 }}]
        region = [{regions}]
        boundary = [{{ name = 'hot', on = 'left', temperature = 100 }}, {{ on = 'right', temperature = 0 }}]"
    );
    Plate::new(&case).run(1, &["--no-files"])
}

fn heat_flow(regions: &str, grid: &str) -> f64 {
    solve(regions, grid).expect(0).number("heat_flow/hot")
}

/// The gap is graded on `spacing`, to within 2% of the `finer` grid, and is refused on `nodes`.
fn assert_graded_or_refused(regions: &str, finer: &str) {
    let error = heat_flow(regions, SPACING) / heat_flow(regions, finer) - 1.0;
    assert!(error.abs() < 0.02, "{error} for {regions}");
    assert!(solve(regions, NODES).expect(2).log.contains("refine = "), "{regions}");
}

#[test]
fn random_tips_and_notches_are_graded_or_refused() {
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let gap = 0.05 * 58_f64.powf(rng.f64());
        let half_angle = 8.0 + 37.0 * rng.f64();
        let tilt = 40.0 * rng.f64() - 20.0;
        let [x, y] = [15.0 + 2.0 * rng.f64(), 15.0 + 2.0 * rng.f64()];
        let pair = |fill: &str, direction: f64| {
            let (sine, cosine) = direction.to_radians().sin_cos();
            let opposite = wedge(fill, [x + gap * cosine, y + gap * sine], direction + 180.0, half_angle);
            wedge(fill, [x, y], direction, half_angle) + &opposite
        };
        let regions = match seed % 4 {
            0 => wedge(CONDUCTOR, [32.0 - gap, y], tilt, half_angle),
            1 => wedge(VOID, [x, 32.0 - gap], 90.0 + tilt, half_angle),
            2 => pair(CONDUCTOR, tilt),
            _ => pair(VOID, 90.0 + tilt),
        };
        assert_graded_or_refused(&regions, "spacing = 0.25, refine = 2");
    }
}

#[test]
fn gaps_at_vertices_agree_with_an_even_grid_however_they_are_written() {
    for regions in [
        "{ material = 'b', where = 'abs(y - 16.3) < 0.5 * (31.2 - x)' }",
        "{ material = 'b', where = 'y > 32 + 0.15 * (x - 29.6)' }",
        "{ material = 'b', x = [0, 16.3], y = [0, 15.2] }, { material = 'b', x = [16.7, 32], y = [15.6, 32] }",
        "{ void = true, polygon = [[32, 0.7], [32, 32], [15, 32]] }",
    ] {
        assert_graded_or_refused(regions, "nodes = [1025, 1025]");
    }
}

/// Only the strip along the bottom joins the two bodies.
#[test]
fn no_heat_crosses_the_air_at_a_tip() {
    let with_tip_at = |x: f64| {
        let tip = wedge(CONDUCTOR, [x, 15.3], 0.0, 20.0);
        format!("{{ void = true, y = [2, 32] }}, {tip} {{ {CONDUCTOR}, x = [17.3, 32] }}")
    };
    let ratio = heat_flow(&with_tip_at(17.1), SPACING) / heat_flow(&with_tip_at(12.0), SPACING);
    assert!((ratio - 1.0).abs() < 1e-3, "{ratio}");
    solve(&with_tip_at(17.1), NODES).expect(2);
}

/// A region that is a disc, and passes through a `point`. Its centre lies in a `direction` from there, in degrees.
fn disc(fill: &str, point: [f64; 2], direction: f64, radius: f64) -> String {
    let (sine, cosine) = direction.to_radians().sin_cos();
    let centre = [point[0] + radius * cosine, point[1] + radius * sine];
    format!("{{ {fill}, circle = {{ centre = {centre:?}, radius = {radius} }} }},")
}

#[test]
fn conductors_that_touch_at_a_point_get_a_warning_wherever_it_lies() {
    for seed in 0..21 {
        let rng = &mut Rng::with_seed(seed);
        let half_angle = 20.0 + 25.0 * rng.f64();
        let tilt = 40.0 * rng.f64() - 20.0;
        let point @ [x, y] = [15.0 + 2.0 * rng.f64(), 15.0 + 2.0 * rng.f64()];
        let pair = |fill: &str, direction: f64| {
            wedge(fill, point, direction, half_angle) + &wedge(fill, point, direction + 180.0, half_angle)
        };
        let regions = match seed % 7 {
            0 => pair(CONDUCTOR, tilt),
            1 => pair(VOID, 90.0 + tilt),
            2 => wedge(CONDUCTOR, point, tilt, half_angle) + &format!("{{ {CONDUCTOR}, x = [{x}, 32] }}"),
            3 => wedge(CONDUCTOR, [32.0, y], tilt, half_angle),
            4 => disc(CONDUCTOR, point, tilt, 5.0) + &disc(CONDUCTOR, point, tilt + 180.0, 5.0),
            5 => disc(CONDUCTOR, [32.0, y], 180.0, 9.0),
            _ => format!("{{ {CONDUCTOR}, where = '(x - {x}) * (y - {y}) > 0' }}"),
        };
        let words = ["touch at only a point", "region "];
        solve(&regions, SPACING).expect(0).warned(&words);
        // A tip may be too thin for `nodes`.
        let on_nodes = solve(&regions, NODES);
        if !on_nodes.log.contains("refine = ") {
            on_nodes.expect(0).warned(&words);
        }
    }
}

#[test]
fn what_only_resembles_a_point_contact_gets_no_warning() {
    let point = [16.3, 15.6];
    let tips =
        |gap: f64| wedge(CONDUCTOR, point, 0.0, 30.0) + &wedge(CONDUCTOR, [16.3 + gap, 15.6], 180.0, 30.0);
    for regions in [
        // A gap and a neck, which grading resolves.
        tips(0.1),
        tips(-0.2),
        // A foil from one fixed side to the other.
        format!("{{ {CONDUCTOR}, polygon = [[0, 9], [32, 20], [32, 20.002], [0, 9.002]] }}"),
        // A conductor that touches an insulated side, and a hole that does.
        disc(CONDUCTOR, [16.3, 0.0], 90.0, 6.0),
        disc(VOID, [16.3, 0.0], 90.0, 6.0),
        // A crack.
        format!("{{ {CONDUCTOR}, y = [0, 32] }}, {}", wedge("material = 'a'", point, 90.0, 3.0)),
    ] {
        solve(&regions, SPACING).expect(0).unwarned();
    }
}
