//! The `heatwright` program.

fn main() -> std::process::ExitCode {
    heatwright::command_line()
}
