//! Standard error while a run goes on: a bar on a terminal, sparse lines elsewhere, and the log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use super::text::number;
use crate::case::Case;
use crate::solve::{Kind, Progress};

const BAR_STEPS: u64 = 1000;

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

/// One look at the progress.
#[derive(Clone, Copy)]
struct Mark {
    when: Instant,
    iteration: u64,
    /// Still to go.
    distance: f64,
}

/// The looks that an estimate rests on.
struct Marks {
    began: Instant,
    /// Rates are measured from this.
    from: Mark,
    /// It takes that place next.
    next: Mark,
}

pub struct Meter<'a> {
    case: &'a Case,
    bar: Option<ProgressBar>,
    marks: Option<Marks>,
    shown: Instant,
}

fn bar_on_terminal() -> Option<ProgressBar> {
    if !std::io::stderr().is_terminal() {
        return None;
    }
    let style = ProgressStyle::with_template("{bar:24} {wide_msg}").expect("a valid template");
    Some(ProgressBar::new(BAR_STEPS).with_style(style).with_finish(ProgressFinish::AndClear))
}

fn in_words(progress: &Progress) -> String {
    let count = progress.iteration;
    match progress.kind {
        Kind::Explicit | Kind::Implicit => format!("step {count}, t = {} s", number(progress.time)),
        Kind::Jacobi => format!("sweep {count}, change {:.3e}", progress.change.unwrap_or(f64::NAN)),
        Kind::Multigrid => {
            format!("iteration {count}, residual {:.3e}", progress.residual.unwrap_or(f64::NAN))
        }
    }
}

impl<'a> Meter<'a> {
    pub fn new(case: &'a Case) -> Self {
        Self { case, bar: bar_on_terminal(), marks: None, shown: Instant::now() }
    }

    /// Lines grow sparser as the run grows longer.
    fn is_due(&self, now: Instant) -> bool {
        let Some(marks) = &self.marks else { return true };
        let interval = if self.bar.is_some() {
            Duration::from_millis(100)
        } else {
            ((now - marks.began) / 2).clamp(Duration::from_secs(5), Duration::from_secs(600))
        };
        now - self.shown >= interval
    }

    pub fn show(&mut self, progress: &Progress, free_nodes: u64) {
        let now = Instant::now();
        if !self.is_due(now) {
            return;
        }
        let distance = progress.distance(&self.case.solve, self.case.end());
        let mark = Mark { when: now, iteration: progress.iteration, distance };
        let Some(marks) = &mut self.marks else {
            if distance.is_finite() {
                self.marks = Some(Marks { began: now, from: mark, next: mark });
            }
            return;
        };
        let from = marks.from;
        let spent = now - marks.began;
        if now - marks.next.when > spent / 8 {
            marks.from = std::mem::replace(&mut marks.next, mark);
        }

        let seconds = (now - from.when).as_secs_f64();
        let iteration_rate = (mark.iteration - from.iteration) as f64 / seconds;
        let mut left = seconds * distance.max(0.0) / (from.distance - distance).max(0.0);
        if progress.kind == Kind::Jacobi {
            let allowed = self.case.solve.max_iterations.saturating_sub(progress.count());
            left = left.min(allowed as f64 / iteration_rate);
        }
        let mut line =
            format!("{}, {:.3} G updates/s", in_words(progress), iteration_rate * free_nodes as f64 / 1e9);
        if let Ok(left) = Duration::try_from_secs_f64(left) {
            line += &format!(", about {} left", HumanDuration(left));
        }
        self.draw(line, spent.as_secs_f64() / (spent.as_secs_f64() + left));
        self.shown = now;
    }

    fn draw(&self, line: String, share_done: f64) {
        match &self.bar {
            Some(bar) => {
                bar.set_position((BAR_STEPS as f64 * share_done) as u64);
                bar.set_message(line);
            }
            None => tracing::info!("{line}"),
        }
    }
}
