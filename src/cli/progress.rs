//! Standard error while a run goes on: a bar on a terminal, sparse lines elsewhere, and the log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use super::text::number;
use crate::case::Case;
use crate::solve::{Kind, Progress};

/// Log lines as people read them: "warning: ...", or just the words.
struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N>
    for Plain
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> std::fmt::Result {
        if std::io::stderr().is_terminal() {
            // Wipes the bar, if there is one.
            write!(writer, "\r\x1b[K")?;
        }
        if *event.metadata().level() == Level::WARN {
            write!(writer, "warning: ")?;
        }
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}

pub fn start_log() {
    // A program that has its own subscriber keeps it.
    let _ = tracing_subscriber::fmt().event_format(Plain).with_writer(std::io::stderr).try_init();
}

/// One look at the progress: when, the iteration, and the distance still to go.
#[derive(Clone, Copy)]
struct Mark(Instant, u64, f64);

pub struct Meter<'a> {
    case: &'a Case,
    bar: Option<ProgressBar>,
    first: Option<Mark>,
    /// The mark that rates are measured from, and the one that takes its place next.
    recent: Option<[Mark; 2]>,
    shown: Instant,
}

impl<'a> Meter<'a> {
    pub fn new(case: &'a Case) -> Self {
        let style = ProgressStyle::with_template("{bar:24} {wide_msg}").expect("a valid template");
        let bar = std::io::stderr().is_terminal().then(|| {
            ProgressBar::new(1000).with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
        });
        Self { case, bar, first: None, recent: None, shown: Instant::now() }
    }

    /// Something that falls about evenly to zero as the run goes on, and the run's state in words.
    fn distance(&self, progress: &Progress) -> (f64, String) {
        let solve = self.case.solve;
        let count = progress.iteration;
        let change = progress.change.unwrap_or(f64::NAN);
        let residual = progress.residual.unwrap_or(f64::NAN);
        match (&self.case.time, progress.kind) {
            (Some(time), _) => {
                (time.end - progress.time, format!("step {count}, t = {} s", number(progress.time)))
            }
            (_, Kind::Jacobi) => {
                let left = if solve.tolerance > 0.0 {
                    (change / solve.tolerance).ln()
                } else {
                    solve.max_iterations as f64 - progress.count() as f64
                };
                (left, format!("sweep {count}, change {change:.3e}"))
            }
            _ => (
                (residual / solve.relative_tolerance.max(1e-16)).ln(),
                format!("iteration {count}, residual {residual:.3e}"),
            ),
        }
    }

    pub fn show(&mut self, progress: &Progress, free_nodes: u64) {
        let now = Instant::now();
        let started = self.first.map_or(now, |first| first.0);
        // Lines grow sparser as the run grows longer.
        let interval = if self.bar.is_some() {
            Duration::from_millis(100)
        } else {
            ((now - started) / 2).clamp(Duration::from_secs(5), Duration::from_secs(600))
        };
        if self.first.is_some() && now - self.shown < interval {
            return;
        }
        let (distance, words) = self.distance(progress);
        let mark = Mark(now, progress.iteration, distance);
        let Some([from, next]) = self.recent else {
            self.first = distance.is_finite().then_some(mark);
            self.recent = self.first.map(|mark| [mark; 2]);
            return;
        };
        if now - next.0 > (now - started) / 8 {
            self.recent = Some([next, mark]);
        }
        let seconds = (now - from.0).as_secs_f64();
        let rate = (mark.1 - from.1) as f64 * free_nodes as f64 / seconds;
        let cap = if progress.kind == Kind::Jacobi {
            self.case.solve.max_iterations.saturating_sub(progress.count()) as f64 * free_nodes as f64 / rate
        } else {
            f64::INFINITY
        };
        let left = (seconds * distance.max(0.0) / (from.2 - distance).max(0.0)).min(cap);
        let estimate = Duration::try_from_secs_f64(left)
            .map(|left| format!(", about {} left", HumanDuration(left)))
            .unwrap_or_default();
        let line = format!("{words}, {:.3} G updates/s{estimate}", rate / 1e9);
        self.shown = now;
        match &self.bar {
            Some(bar) => {
                let spent = (now - started).as_secs_f64();
                bar.set_position((1000.0 * spent / (spent + left)) as u64);
                bar.set_message(line);
            }
            None => tracing::info!("{line}"),
        }
    }
}
