//! The halo exchange: its order as MPI sees it, and the work that goes on meanwhile.

use std::fs;
use std::process::Command;

use crate::support::random::assert_one_answer;
use crate::support::{Plate, launcher, program};

#[test]
fn even_ranks_send_first_and_odd_ranks_receive_first() {
    let plate = Plate::new(
        "grid.nodes = [9, 80]
        boundary = [{ on = 'top', temperature = 1 }]
        solve = { method = 'jacobi', tolerance = 0, max_iterations = 1 }",
    );
    let folder = plate.folder.path();
    fs::write(folder.join("halos.c"), include_str!("halos.c")).unwrap();
    let mut compile = Command::new(std::env::var_os("MPICC").unwrap_or("mpicc".into()));
    compile.args(["-shared", "-fPIC", "-o", "halos.so", "halos.c"]).current_dir(folder);
    assert!(compile.status().unwrap().success());

    let mut command = launcher(4);
    command.arg("env").arg(format!("LD_PRELOAD={}/halos.so", folder.display()));
    command.arg(format!("HALO_LOG={}/log", folder.display())).arg(program());
    plate.execute(command.args(plate.command(1, &["--no-files"]).get_args())).expect(0);
    let first_exchanges = [
        "send 1, receive 1",
        "receive 0, receive 2, send 0, send 2",
        "send 3, send 1, receive 3, receive 1",
        "receive 2, send 2",
    ];
    for (rank, expected) in first_exchanges.into_iter().enumerate() {
        let log = fs::read_to_string(folder.join(format!("log.{rank}"))).unwrap().replace('\n', ", ");
        assert!(log.starts_with(expected), "rank {rank}: {log}");
    }
}

/// The slabs are large enough for their interiors to be worked on while the halos travel.
#[test]
fn overlapping_the_halos_changes_no_bit() {
    let grids = [
        "nodes = [301, 403], size = [1, 1.3]",
        "nodes = [300, 404], size = [1, 1.3], periodic = ['x', 'y']",
        "spacing = { min = 0.001, max = 0.005 }, size = [1, 1.3], periodic = ['x']",
    ];
    let solvers = [("2", ""), ("'2 + T / 90'", "time = { end = 1e-4 }")];
    for grid in grids {
        for (specific_heat, time) in solvers {
            let case = format!(
                "grid = {{ {grid} }}
                material = [
                  {{ name = 'a', conductivity = 1, density = 1, specific_heat = {specific_heat} }},
                  {{ name = 'b', conductivity = 9, density = 9, specific_heat = 2 }},
                ]
                region = [
                  {{ material = 'b', x = [0.1, 0.3], y = [0.2, 0.9], source = 500 }},
                  {{ name = 'slot', void = true, x = [0.6, 0.7], y = [0.1, 1.2] }},
                ]
                boundary = [{{ on = 'slot', temperature = '10 * y' }}]
                initial = {{ temperature = '10 * y' }}
                {time}"
            );
            assert_one_answer(&case, &[(2, &[], &[]), (3, &["--weights", "4,5,3"], &[])]);
        }
    }
}

/// The top wall's value fails some stages before the bottom wall's, and the ranks compare their failures only later.
#[test]
fn the_first_failure_within_a_step_is_the_one_reported() {
    let plate = Plate::new(
        "grid = { nodes = [41, 41], size = [1, 1] }
        material = [{ name = 'a', conductivity = 1, density = 1, specific_heat = 1 }]
        boundary = [
          { on = 'bottom', temperature = '1 + 0 * sqrt(abs(t - 0.0071) - 0.0009)' },
          { on = 'top', temperature = '1 + 0 * sqrt(abs(t - 0.007) - 0.001)' },
        ]
        time = { end = 0.01 }",
    );
    for ranks in [1, 2] {
        plate.run(ranks, &["--no-files"]).refused(2, &["on = 'top'"]);
    }
}
