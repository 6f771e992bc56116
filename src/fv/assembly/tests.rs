//! What a device assembles, against the host's own control volumes.

use super::*;
use crate::backend::cpu::Cpu;
use crate::backend::matrix::DIAGONAL_TERM;
use crate::backend::{Algebra, Storage};

const SIDE: usize = 24;

/// A graded body of revolution, with cut cells, a source and a convecting wall.
fn plate() -> Problem<Cpu> {
    let positions: Vec<f64> = (0..SIDE).map(|k| (k as f64 / (SIDE - 1) as f64).powf(1.3)).collect();
    Problem::of(&format!(
        "grid = {{ x = {positions:?}, y = {positions:?}, axisymmetric = true }}
        material = [
          {{ name = 'a', conductivity = [2, 5], density = 3, specific_heat = 1 }},
          {{ name = 'b', conductivity = 40, density = 7, specific_heat = 1 }},
        ]
        region = [{{ material = 'b', circle = {{ centre = [0.5, 0.4], radius = 0.3 }} }}, {{ source = '1 + x * y' }}]
        boundary = [{{ on = 'top', convection = {{ coefficient = 9, ambient = 0 }} }}]
        time.end = 1"
    ))
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-12 * expected.abs().max(1.0), "{found} for {expected}");
}

#[test]
fn the_matrix_has_the_conductances_and_capacities_of_the_control_volumes() {
    let problem = plate();
    let Problem { backend, discretisation, .. } = &problem;
    let sigma = 11.0;
    let none = vec![0.0; discretisation.surface.len()];
    let matrix = Conduction::new(&problem).unwrap().matrix(&problem, sigma, &none).unwrap();
    for j in discretisation.rows.clone() {
        let [east, north] = [0, 1].map(|axis| matrix.conductances.read(backend, axis, &(j..j + 1)));
        let diagonal_terms = matrix.diagonal.read(backend, DIAGONAL_TERM, &(j..j + 1));
        for (i, volume) in discretisation.volumes(j).into_iter().enumerate() {
            assert_close(east[i], volume.conductances[1]);
            assert_close(north[i], volume.conductances[3]);
            assert_close(diagonal_terms[i], sigma * volume.capacity);
        }
    }
}

#[test]
fn a_uniform_field_loses_heat_only_through_the_convecting_wall() {
    let problem = plate();
    let Problem { backend, discretisation, level, .. } = &problem;
    let robin_terms: Vec<f64> =
        discretisation.terms(0.0).unwrap().iter().map(|terms| terms.diagonal_term).collect();
    let matrix = Conduction::new(&problem).unwrap().matrix(&problem, 0.0, &robin_terms).unwrap();
    let mut ones = level.field().unwrap();
    backend.write(&mut ones, discretisation.rows.clone(), &[1.0; SIDE * SIDE]);
    // 1ᵀ A 1 is the coefficient times the area of the top, a disc of unit radius.
    assert_close(
        backend.quadratic_form(&matrix, &ones, &problem.level.shape.rows).sum.value(),
        9.0 * std::f64::consts::PI,
    );
}

#[test]
fn the_device_gives_each_node_the_heat_that_the_host_does() {
    let problem = plate();
    let Problem { backend, discretisation, .. } = &problem;
    let mut sources = sources::Sources::new(&problem, problem.case.cloned_sources()).unwrap();
    sources.cover(&problem, 0.0, 0.0).unwrap();
    sources.paint(&problem, 0.0).unwrap();
    let kernel = crate::backend::kernel::Kernel::new();
    let heat = sources.at_nodes(&problem, &kernel.evaluation(&[sources.heat(&problem, &kernel)])).unwrap();
    let on_device = heat.read(backend, 0, &discretisation.rows);
    let on_host = discretisation.source_rows(&discretisation.heaters, &discretisation.rows, 0.0).unwrap();
    for (found, expected) in on_device.iter().zip(on_host) {
        assert_close(*found, expected);
    }
    // ∫ (1 + x y) 2π x dx dy = 4π / 3.
    assert!((on_device.iter().sum::<f64>() * 0.75 / std::f64::consts::PI - 1.0).abs() < 1e-4);
}

#[test]
fn a_moving_source_leaves_nothing_where_it_has_been() {
    let problem = Problem::of(
        "grid = { nodes = [301, 41], size = [1, 0.1] }
        region = [{ source = 'exp(-2e4 * ((x - t)^2 + (y - 0.05)^2))' }]
        initial.temperature = 0
        time.end = 1",
    );
    let heat_after = |times: &[f64]| {
        let mut sources = sources::Sources::new(&problem, problem.case.cloned_sources()).unwrap();
        sources.cover(&problem, 0.0, 1.0).unwrap();
        for &t in times {
            sources.paint(&problem, t).unwrap();
        }
        let kernel = crate::backend::kernel::Kernel::new();
        let heat =
            sources.at_nodes(&problem, &kernel.evaluation(&[sources.heat(&problem, &kernel)])).unwrap();
        heat.read(&problem.backend, 0, &problem.discretisation.rows)
    };
    let heat = heat_after(&[0.1, 0.5, 0.8]);
    assert!(heat == heat_after(&[0.8]));
    // ∫ exp(−a r²) dA = π / a.
    assert!((heat.iter().sum::<f64>() * 2e4 / std::f64::consts::PI - 1.0).abs() < 1e-4);
}
