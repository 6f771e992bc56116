//! Grids whose nodes are not evenly spaced.

use crate::support::{Plate, assert_near, assert_same_bits, assert_second_order, assert_within};

/// Positions from `start` to `start` + 1, whose cells grow or shrink smoothly.
pub fn smoothly_graded(cells: usize, start: f64, bunching: f64) -> String {
    let position = |i: usize| start + (bunching * i as f64 / cells as f64).exp_m1() / bunching.exp_m1();
    format!("{:?}", (0..=cells).map(position).collect::<Vec<f64>>())
}

#[test]
fn a_smoothly_graded_grid_is_of_second_order() {
    let errors = [10, 20, 40, 80].map(|cells| {
        let case = format!(
            "grid = {{ x = {}, y = {} }}
            region = [{{ source = '3 * exp(x) * sin(2 * y)' }}]
            boundary = [
              {{ on = 'left', temperature = 'sin(2 * y)' }},
              {{ on = 'bottom', flux = '-2 * exp(x)' }},
              {{ on = 'right', convection = {{ coefficient = 2, ambient = '1.5 * exp(1) * sin(2 * y)' }} }},
              {{ on = 'top', flux = '2 * exp(x) * cos(2)' }},
            ]
            probe = [{{ name = 'p', at = [0.613, 0.377] }}]",
            smoothly_graded(cells, 0.0, 2.0),
            smoothly_graded(cells, 0.0, -3.0)
        );
        let plate = Plate::new(&case);
        let outcome = plate.solve(&[]).unwarned();
        let allowed = 4.0 / (cells * cells) as f64;
        assert_near(outcome.number("probes/p"), 0.613_f64.exp() * 0.754_f64.sin(), allowed);
        assert_near(outcome.number("temperature/mean"), 1_f64.exp_m1() * 0.5 * (1.0 - 2_f64.cos()), allowed);
        outcome.largest_error(|x, y| Some(x.exp() * (2.0 * y).sin()))
    });
    assert_second_order(&errors, "");
}

#[test]
fn slab_on_the_ground() {
    let plate = Plate::new(
        "grid = { spacing = { min = 0.002, max = 2000, growth = 1.1 }, size = [2000, 2000], origin = [0, -2000] }
        material = [{ conductivity = 1.9 }]
        boundary = [
          { name = 'ground', on = ['top', 'right', 'bottom'], temperature = 10 },
          { name = 'edge', on = 'top', x = [6, 6.24], temperature = '10 + 20 * (6.24 - x) / 0.24' },
          { name = 'strip', on = 'top', x = [0, 6], temperature = 30 },
        ]",
    );
    let outcome = plate.solve(&["grid.spacing.min=2e-4"]).unwarned();
    assert_within(2.0 * outcome.number("heat_flow/strip"), 119.07, 3e-3);
    assert!(outcome.number("iterations") <= 30.0);
}

#[test]
fn a_fitted_grid_has_a_line_on_every_edge_and_fine_cells_across_curves() {
    let plate = Plate::new(
        "grid = { spacing = { min = 0.01, max = 0.5, growth = 1.3 }, size = [10, 10] }
        region = [
          { source = 1, x = [1.234, 2.5] },
          { source = 2, polygon = [[3, 1], [4, 1], [3, 1.5]] },
          { source = 3, circle = { centre = [6, 6], radius = 0.2 } },
          { source = 4, where = 'abs(y - 8.5) < 0.25 && x > 8.25' },
        ]
        boundary = [{ on = 'top', x = [0, 7.77], temperature = 0 }]",
    );
    let [x, y] = plate.solve(&[]).unwarned().positions();
    let has_line =
        |positions: &[f64], line: f64| positions.iter().any(|position| (position - line).abs() < 1e-10);
    assert!([1.234, 2.5, 3.0, 7.77, 8.25].into_iter().all(|line| has_line(&x, line)));
    assert!([1.0, 8.25, 8.75].into_iter().all(|line| has_line(&y, line)));
    for (positions, curves) in [(&x, [[3.0, 4.0], [5.8, 6.2]]), (&y, [[1.0, 1.5], [5.8, 6.2]])] {
        for cell in positions.windows(2) {
            let is_curved = curves.iter().any(|[low, high]| cell[1] > low + 1e-9 && cell[0] < high - 1e-9);
            assert!(cell[1] - cell[0] <= if is_curved { 0.01 } else { 0.5 } + 1e-12, "{cell:?}");
        }
    }
    assert!(x.len() < 320 && y.len() < 260, "{} × {}", x.len(), y.len());

    let [finer, _] = plate.solve(&["grid.refine=3"]).positions();
    assert_eq!(finer.into_iter().step_by(3).collect::<Vec<f64>>(), x);
}

#[test]
fn a_graded_run_resumes_to_the_same_bits_and_only_on_its_own_grid() {
    let plate = Plate::new(
        "grid = { spacing = { min = 0.01, max = 0.1 }, size = [1, 1], thickness = 0.1 }
        region = [
          { name = 'hole', void = true, circle = { centre = [0.4, 0.5], radius = 0.1 } },
          { x = [0.7, 0.8], initial = 50, power = '3 * t' },
        ]
        boundary = [{ on = 'hole', temperature = '9 * t' }, { on = 'front', convection = { coefficient = 2, ambient = 5 } }]
        time = { end = 0.2, step = 0.02 }",
    );
    let whole = plate.solve(&[]).field();
    plate.solve(&["time.end=0.1"]);
    for change in ["grid.spacing.growth=1.21", "grid.thickness=0.2", "grid.walls=staircase"] {
        plate.run(1, &["--resume", "--set", change]).refused(2, &["grid differs"]);
    }
    assert_same_bits(&plate.run(2, &["--resume"]).expect(0).unwarned().field(), &whole, "");
}

#[test]
fn a_picture_follows_the_grid() {
    let picture = |grid: &str| {
        let plate = Plate::new(&format!(
            "grid = {{ {grid} }}\nboundary = [{{ on = ['left', 'right'], temperature = 'x' }}]"
        ));
        plate.solve(&[]);
        let file = std::io::BufReader::new(std::fs::File::open(plate.out().join("temperature.png")).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut bytes).unwrap();
        bytes
    };
    let even = picture("nodes = [5, 3], size = [1, 1]");
    let graded = picture("x = [0, 0.01, 0.05, 0.2, 1], y = [0, 0.9, 1]");
    let differing = even.iter().zip(&graded).filter(|(a, b)| a.abs_diff(**b) > 8).count();
    assert!(even.len() == graded.len() && differing < even.len() / 1000, "{differing}");
}

/// Interpolation from each node's own stencil would take 20 and 36 iterations here, and solving for all
/// rows at once, in place of one colour after the other, would take 12 and 13.
#[test]
fn multigrid_needs_few_iterations_on_a_strongly_graded_grid() {
    for (name, refine) in [("balcony", "grid.refine=10"), ("ground-bridge", "grid.refine=3")] {
        let iterations =
            Plate::input(name).run(1, &["--no-files", "--set", refine]).expect(0).number("iterations");
        assert!((5.0..=11.0).contains(&iterations), "{name}: {iterations}");
    }
}
