//! A GPU gives the CPU's bits. `scripts/test` runs OpenCL's tests on PoCL, and `scripts/test-gpu` runs all on a GPU.

use proptest::test_runner::TestRunner;

use super::shaped;
use crate::accuracy::strands::{SERPENTINE, SPECKLE, stranded};
use crate::accuracy::tolerance;
use crate::support::random::{self, Way, assert_one_answer};
use crate::support::reference::{Textbook, trials};
use crate::support::{Plate, seeded};

const ONE_GPU: &[(&str, &str)] = &[("CUDA_VISIBLE_DEVICES", "0")];

/// The ways to run a case through one driver.
#[derive(Clone, Copy)]
struct Driver {
    name: &'static str,
    alone: Way<'static>,
    /// Three ranks on one GPU.
    shared: Way<'static>,
    /// One rank on the GPU, and two on the CPU.
    mixed: Way<'static>,
}

const CUDA: Driver = Driver {
    name: "cuda",
    alone: (1, &["--device", "cuda"], &[]),
    shared: (3, &["--device", "cuda"], ONE_GPU),
    mixed: (3, &["--device", "cuda,cpu,cpu", "--weights", "3,1,1", "--threads", "2"], ONE_GPU),
};

const OPENCL: Driver = Driver {
    name: "opencl",
    alone: (1, &["--device", "opencl"], &[]),
    shared: (3, &["--device", "opencl"], ONE_GPU),
    mixed: (3, &["--device", "opencl,cpu,cpu", "--weights", "3,1,1", "--threads", "2"], ONE_GPU),
};

/// A CPU that stands in for a GPU takes seconds to compile for each case, so it gets fewer and smaller ones.
fn is_real_gpu() -> bool {
    std::env::var_os("HEATWRIGHT_REAL_GPU").is_some()
}

impl Driver {
    /// Alone, and with other ranks in a way that changes from `turn` to turn.
    fn check(self, case: &str, turn: u64) {
        let with_others = if turn.is_multiple_of(2) { self.mixed } else { self.shared };
        assert_one_answer(case, &[self.alone, with_others]);
    }

    fn the_heated_plate_takes_its_published_sweeps(self) {
        let outcome = Plate::input("heated-plate").run(1, self.alone.1).expect(0);
        assert_eq!(outcome.summary["iterations"], 16955);
        assert_eq!(outcome.summary["ranks"][0]["device"], self.name);
    }

    /// On the plates of the CPU's property test, which has this seed and this strategy.
    fn any_job_has_the_bits_of_the_textbook_loop(self) {
        let mut runner = TestRunner::new(seeded(if is_real_gpu() { 24 } else { 4 }));
        let check = |plate: Textbook| {
            let devices = |(ranks, arguments, environment): Way| plate.check(ranks, arguments, environment);
            assert_eq!(devices(self.alone), [self.name]);
            assert_eq!(devices(self.shared), [self.name; 3]);
            assert_eq!(devices(self.mixed), [self.name, "cpu", "cpu"]);
            Ok(())
        };
        runner.run(&trials(), |(plate, ..)| check(plate)).unwrap();
    }

    /// The last case of each solver that sweeps is large enough for the streaming kernel.
    fn random_cases(self, solver: u64) {
        let large = if solver.is_multiple_of(2) { 2600 } else { 900 };
        let sizes: &[usize] = if is_real_gpu() { &[50, 50, 50, 300, 300, large] } else { &[50, 300] };
        for (round, &largest) in (0..).zip(sizes) {
            self.check(&random::case(4 * round + solver, largest), round);
        }
    }

    fn random_jacobi_cases_have_one_answer(self) {
        self.random_cases(0);
    }

    fn random_multigrid_cases_have_one_answer(self) {
        self.random_cases(1);
    }

    fn random_explicit_cases_have_one_answer(self) {
        self.random_cases(2);
    }

    fn random_implicit_cases_have_one_answer(self) {
        self.random_cases(3);
    }

    fn random_shapes_on_any_grid_have_one_answer(self) {
        for seed in 0..if is_real_gpu() { 32 } else { 4 } {
            self.check(&shaped::case(seed, if seed < 24 { 30 } else { 600 }), seed / 4);
        }
    }

    fn random_varying_materials_have_one_answer(self) {
        for seed in 0..if is_real_gpu() { 16 } else { 4 } {
            self.check(&shaped::varying_case(seed, if seed < 14 { 30 } else { 90 }), seed / 4);
        }
    }

    fn random_transients_have_one_answer(self) {
        for seed in 0..if is_real_gpu() { 6 } else { 2 } {
            self.check(&tolerance::case(seed), seed / 2);
        }
    }

    fn a_material_in_every_cell_has_one_answer(self) {
        for seed in 0..4 {
            self.check(&random::mosaic(seed), 0);
        }
    }

    fn line_smoothing_has_one_answer(self) {
        for (turn, case) in (0..).zip(shaped::line_smoothed_cases()) {
            self.check(&case, turn);
        }
    }

    fn strands_have_one_answer(self) {
        for (turn, cells, periodic) in [(0, SERPENTINE, ""), (1, SPECKLE, ""), (0, SPECKLE, "'y'")] {
            self.check(&stranded(cells, periodic, ""), turn);
        }
    }

    fn streamed_parts_have_one_answer(self) {
        let nodes = if is_real_gpu() { [1701, 1501] } else { [601, 201] };
        let grains = "{ material = 'b', where = 'sin(500 * x + 170 * y) + sin(410 * y - 90 * x) > 0.2' }";
        let torch = "{ source = '1e6 * exp(-5e4 * ((x - 0.2 - 1e4 * t)^2 + (y - 0.5)^2))' }";
        let pulsing = "{ source = 'cos(1e6 * t) * 1e5 * exp(-x * y)' }";
        let pores = "{ name = 'pores', void = true, where = 'sin(200 * x) * sin(200 * y) > 0.8' }";
        let cooled = "{ on = 'pores', convection = { coefficient = 50, ambient = 20 } }";
        for (regions, boundary) in
            [(grains, ""), (torch, ""), (pulsing, ""), (&format!("{grains}, {pulsing}"), ""), (pores, cooled)]
        {
            let case = format!(
                "grid = {{ nodes = {nodes:?}, size = [1, 1], walls = 'staircase' }}
                material = [
                  {{ name = 'a', conductivity = 1, density = 2, specific_heat = 1 }},
                  {{ name = 'b', conductivity = 0.1, density = 1, specific_heat = 1 }},
                ]
                region = [{regions}]
                boundary = [{{ on = 'left', radiation = {{ emissivity = 1, ambient = 900 }} }}, {boundary}]
                initial.temperature = '50 + x * y'
                time = {{ scheme = 'explicit', step = 1e-7, end = 5.3e-6 }}"
            );
            self.check(&case, 0);
        }
    }

    fn streamed_slabs_have_one_answer(self) {
        let nodes = if is_real_gpu() { "[4305, 3601]" } else { "[705, 401]" };
        let case = std::fs::read_to_string("inputs/chequerboard.toml")
            .unwrap()
            .replace("[2049, 2049]", nodes)
            + "[initial]\ntemperature = 'x * y'\n[solve]\nmethod = 'jacobi'\ntolerance = 0\nmax_iterations = 77";
        assert_one_answer(&case, &[self.alone, self.shared, self.mixed]);
    }

    fn coupled_walls_have_one_answer(self) {
        crate::accuracy::cavities::assert_one_answer(1, &["--device", self.name]);
    }

    fn a_wide_held_region_keeps_its_temperature(self) {
        super::sameness::assert_held_regions_keep_their_temperature(&["--device", self.name]);
    }

    fn a_case_too_large_for_the_gpu_is_refused(self) {
        let arguments = ["--device", self.name, "--set", "grid.nodes=[300000,300000]"];
        Plate::input("heated-plate").run(1, &arguments).refused(2, &["GPU memory"]);
    }

    fn a_gpu_without_rows_idles(self) {
        let arguments = ["--device", &format!("{},cpu", self.name), "--weights", "0,1"];
        assert_eq!(Textbook::new(40, 300).check(2, &arguments, ONE_GPU), [self.name, "cpu"]);
    }
}

/// Makes a test of each method for each driver.
macro_rules! for_both_drivers {
    ($($test:ident),* $(,)?) => {
        mod cuda {$(
            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn $test() {
                super::CUDA.$test();
            }
        )*}

        mod opencl {$(
            #[test]
            #[ignore = "needs an OpenCL device"]
            fn $test() {
                super::OPENCL.$test();
            }
        )*}
    };
}

for_both_drivers!(
    the_heated_plate_takes_its_published_sweeps,
    any_job_has_the_bits_of_the_textbook_loop,
    random_jacobi_cases_have_one_answer,
    random_multigrid_cases_have_one_answer,
    random_explicit_cases_have_one_answer,
    random_implicit_cases_have_one_answer,
    random_shapes_on_any_grid_have_one_answer,
    random_varying_materials_have_one_answer,
    random_transients_have_one_answer,
    a_material_in_every_cell_has_one_answer,
    line_smoothing_has_one_answer,
    strands_have_one_answer,
    streamed_parts_have_one_answer,
    streamed_slabs_have_one_answer,
    coupled_walls_have_one_answer,
    a_wide_held_region_keeps_its_temperature,
    a_case_too_large_for_the_gpu_is_refused,
    a_gpu_without_rows_idles,
);

#[test]
#[ignore = "needs an NVIDIA GPU, with its OpenCL"]
fn a_job_of_cuda_and_the_other_driver_and_a_cpu_has_one_answer() {
    let measured = ["--device", "cuda,opencl,cpu"];
    let given = ["--device", "cuda,opencl,cpu", "--weights", "2,2,1"];
    assert_eq!(Textbook::new(900, 700).check(3, &measured, ONE_GPU), ["cuda", "opencl", "cpu"]);
    for solver in 0..4 {
        assert_one_answer(&random::case(solver, 300), &[(3, &given, ONE_GPU)]);
        assert_one_answer(&shaped::varying_case(solver, 30), &[(3, &given, ONE_GPU)]);
    }
}
