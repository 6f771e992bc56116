//! What the commands print for people.

use std::path::Path;

use crate::case::{Case, Probe, Target};
use crate::memory::in_words;
use crate::run::{Bounds, Checked, Conductivity, Convergence, Limit, Rates};
use crate::solve::Kind;
use crate::summary::{Status, Summary};

/// Six significant digits, without needless zeros.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs()) {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}

fn counted(count: u64, what: &str) -> String {
    format!("{count} {what}{}", if count == 1 { "" } else { "s" })
}

/// A heading over labelled lines. Users' words cannot steer the terminal.
fn table(heading: &str, lines: &[(String, String)]) -> String {
    let width = lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0).min(32);
    let lines = lines.iter().map(|(label, value)| format!("  {label:width$}  {value}"));
    [heading.to_owned()]
        .into_iter()
        .chain(lines)
        .map(|line| line.replace(char::is_control, " ") + "\n")
        .collect()
}

fn title(case: &Case) -> &str {
    if case.title.is_empty() { &case.name } else { &case.title }
}

fn energy_unit(case: &Case) -> String {
    case.grid.body.flow_unit().replace('W', "J")
}

fn probe_unit(case: &Case, probe: &Probe) -> String {
    match probe.target {
        Target::HeatFlow(_) => case.grid.body.flow_unit().into(),
        Target::Energy(_) => energy_unit(case),
        _ => case.unit.symbol().into(),
    }
}

pub fn summary(case: &Case, summary: &Summary, folder: Option<&Path>) -> String {
    let unit = case.unit.symbol();
    let Summary { temperature, seconds, ranks, .. } = summary;
    if summary.status == Status::Interrupted && temperature.mean.is_nan() {
        let advice = ("to continue".into(), "run the same command again".into());
        return table(&format!("{}: interrupted during the set-up", title(case)), &[advice]);
    }
    let flow_unit = case.grid.body.flow_unit();
    let work = match (summary.steps.zip(summary.time), Kind::of(case)) {
        (Some((steps, time)), _) => format!("{}, at t = {} s", counted(steps, "step"), number(time)),
        (_, Kind::Jacobi) => counted(summary.iterations, "sweep"),
        _ => counted(summary.iterations, "iteration"),
    };
    let mut lines = Vec::new();
    let mut line =
        |label: &str, value: Option<String>| lines.extend(value.map(|value| (label.to_owned(), value)));
    line("last change", summary.change.map(|change| format!("{} {unit}", number(change))));
    line("residual", summary.residual.map(|residual| format!("{residual:.2e}")));
    line(
        "error bound",
        summary.error_bound.map(|bound| {
            if bound.is_finite() {
                format!("{} {unit} from the grid's exact solution", number(bound))
            } else {
                "none could be verified".into()
            }
        }),
    );
    line(
        "temperature",
        Some(format!(
            "{} to {} {unit}, mean {}",
            number(temperature.min),
            number(temperature.max),
            number(temperature.mean)
        )),
    );
    for (probe, value) in case.probes.iter().zip(summary.probes.values()) {
        line(
            &format!("probe {}", probe.name),
            Some(format!("{} {}", number(*value), probe_unit(case, probe))),
        );
    }
    let hottest = summary.regions.iter().filter(|(_, region)| region.temperatures.max.is_finite());
    let hottest = hottest.max_by(|a, b| a.1.temperatures.max.total_cmp(&b.1.temperatures.max));
    line(
        "hottest region",
        hottest.map(|(name, region)| format!("{name}, at up to {} {unit}", number(region.temperatures.max))),
    );
    summary.heat_flow.iter().for_each(|(name, flow)| {
        line(&format!("heat in by {name}"), Some(format!("{} {flow_unit}", number(*flow))))
    });
    line(
        "heat from sources",
        (summary.heat_source != 0.0).then(|| format!("{} {flow_unit}", number(summary.heat_source))),
    );
    let stored = summary.energy.as_ref().map(|energy| energy.stored).filter(|stored| stored.is_finite());
    line("heat stored", stored.map(|stored| format!("{} {}", number(stored), energy_unit(case))));
    line("heat imbalance", summary.heat_imbalance.map(|imbalance| format!("{imbalance:.1e}")));
    let gpus = ranks.iter().filter(|rank| rank.gpu.is_some()).count() as u64;
    let threads = ranks.iter().filter(|rank| rank.gpu.is_none()).map(|rank| rank.threads as u64).sum();
    let devices = [(gpus, "GPU rank"), (threads, "CPU thread")]
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| counted(count, what));
    let rate = if Kind::of(case).sweeps() {
        format!(", {:.2} G updates/s", summary.updates_per_second / 1e9)
    } else {
        String::new()
    };
    line(
        "solved in",
        Some(format!(
            "{:.3} s{rate}, on {} ({})",
            summary.solve_seconds,
            counted(ranks.len() as u64, "rank"),
            devices.collect::<Vec<_>>().join(", ")
        )),
    );
    let spent = [
        ("sweeping", seconds.sweeping),
        ("waiting for halos", seconds.waiting),
        ("reducing", seconds.reducing),
        ("writing", seconds.writing),
    ];
    line("seconds", Some(spent.map(|(what, seconds)| format!("{what} {seconds:.3}")).join(", ")));
    line("files", folder.map(|folder| folder.display().to_string()));
    line(
        "to continue",
        (summary.status == Status::Interrupted && folder.is_some())
            .then(|| "run the same command with --resume, and without --overwrite".into()),
    );
    table(&format!("{}: {} after {work}", title(case), summary.status.name().replace('_', " ")), &lines)
}

pub fn convergence(case: &Case, found: &Convergence) -> String {
    let in_words = |Limit { values, order, limit, error }: &Limit, unit: &str| {
        let values = values.iter().copied().map(number).collect::<Vec<_>>().join(", ");
        if error.is_nan() {
            return format!("{values} {unit}: does not settle");
        }
        let trend = if order.is_nan() {
            String::new()
        } else {
            format!(", toward {} at order {order:.2}", number(*limit))
        };
        format!("{values} ± {error:.1e} {unit}{trend}")
    };
    let grids: Vec<String> = found.nodes.iter().map(|[x, y]| format!("{x} × {y}")).collect();
    let mut lines = vec![("nodes".to_owned(), grids.join(", "))];
    for (probe, limit) in case.probes.iter().zip(found.probes.values()) {
        lines.push((format!("probe {}", probe.name), in_words(limit, &probe_unit(case, probe))));
    }
    for (name, limit) in &found.heat_flow {
        lines.push((format!("heat in by {name}"), in_words(limit, case.grid.body.flow_unit())));
    }
    table(&format!("{}: on {} grids", title(case), grids.len()), &lines)
}

pub fn conductivity(case: &Case, found: &Conductivity) -> String {
    let in_words = |&Bounds { value, lower, upper, .. }: &Bounds| {
        if upper == 0.0 {
            "0: no solid leads across".into()
        } else if value.is_nan() {
            "unknown".into()
        } else if upper.is_nan() {
            format!("{} W/(m K)", number(value))
        } else {
            format!("{} W/(m K), and surely from {} to {}", number(value), number(lower), number(upper))
        }
    };
    let mut lines = vec![("along x".into(), in_words(&found.x)), ("along y".into(), in_words(&found.y))];
    for (name, share) in &found.fractions {
        lines.push((name.clone(), format!("{:.2}% of the area", 100.0 * share)));
    }
    lines.push(("solved in".into(), format!("{:.3} s", found.solve_seconds)));
    table(&format!("{}: the effective conductivity", title(case)), &lines)
}

pub fn checked(case: &Case, checked: &Checked) -> String {
    let [x, y] = case.grid.axes();
    let [across, up] = [x, y].map(|axis| match axis.widths().map(number) {
        [least, most] if least == most => least,
        [least, most] => format!("({least} to {most})"),
    });
    let lines = [
        (
            "grid",
            Some(format!(
                "{} × {} nodes ({} free), {across} × {up} m apart",
                x.nodes, y.nodes, checked.free_nodes
            )),
        ),
        ("image", case.image.as_ref().map(|image| image.describe(12))),
        (
            "unnamed",
            case.image.as_ref().map(|_| {
                let share = 100.0 * case.unnamed_share();
                format!("no region names {share:.1}% of the pixels, which are {:?}", case.materials[0].name)
            }),
        ),
        (
            "memory",
            Some(format!(
                "{} on CPUs, or {} on GPUs, shared among the ranks",
                in_words(checked.memory[0]),
                in_words(checked.memory[1])
            )),
        ),
        (
            "stable step",
            checked.stable_step.map(|limit| format!("{limit:.12e} s at most, for the explicit scheme")),
        ),
        ("geometry", Some(checked.picture.display().to_string())),
    ];
    let lines: Vec<_> =
        lines.into_iter().filter_map(|(label, value)| Some((label.to_owned(), value?))).collect();
    table(&format!("{}: the case is valid", title(case)), &lines)
}

pub fn rates(ranks: &[Rates]) -> String {
    let rank = |rates: &Rates| {
        let cell = |rate: Option<f64>| rate.map_or("-".into(), |rate| format!("{:.2}", rate / 1e9));
        let row =
            |label: String, [one, all, gpu]: [String; 3]| (label, format!("{one:>9} {all:>10} {gpu:>9}"));
        let sizes = rates.sizes.iter().map(|size| {
            row(format!("{}²", size.nodes[0]), [size.one_core, size.all_cores, size.gpu].map(cell))
        });
        let lines: Vec<_> = [row("nodes".into(), ["one core", "all cores", "GPU"].map(String::from))]
            .into_iter()
            .chain(sizes)
            .collect();
        let devices = format!(
            "{}, {}",
            counted(rates.threads as u64, "thread"),
            rates.gpu.as_deref().unwrap_or("no GPU")
        );
        table(&format!("rank {} on {} ({devices}): Jacobi, G updates/s", rates.rank, rates.host), &lines)
    };
    ranks.iter().map(rank).collect()
}
