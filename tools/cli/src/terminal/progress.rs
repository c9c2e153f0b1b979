//! The progress of long work: one bar on a terminal, and a line now and then in a file or a pipe.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

const TICKS: u64 = 1000;
/// A bar shows only once work has taken this long.
const BAR_DELAY: Duration = Duration::from_millis(200);
/// The first line comes after the least of these. The pauses then grow, up to the greatest.
const LINE_PAUSES: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));
const TEMPLATE: &str = "{msg:24} {bar:32.cyan/dim} {percent:>3}%  {eta} left";

static CURRENT: Mutex<Option<Shown>> = Mutex::new(None);

struct Shown {
    /// It is empty for a status line.
    work: String,
    bar: ProgressBar,
    next_line: Instant,
}

/// Shows how much of some work is done. A new name for the work starts a new bar.
pub fn show(work: &str, share: f32) {
    let new_bar = || {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is sound");
        let bar = ProgressBar::new(TICKS).with_style(style.progress_chars("━╸─"));
        bar.with_message(super::escaped(work).into_owned())
    };
    with_bar(work, new_bar, |Shown { bar, next_line, .. }| {
        if bar.elapsed() > BAR_DELAY {
            bar.set_position((share * TICKS as f32) as u64);
        }
        if Instant::now() >= *next_line && share > 0.0 && !io::stderr().is_terminal() {
            *next_line = Instant::now() + (bar.elapsed() / 4).clamp(LINE_PAUSES.0, LINE_PAUSES.1);
            let left = HumanDuration(bar.elapsed().mul_f32((1.0 - share).max(0.0) / share));
            // There is nowhere left to say that standard error is closed.
            let _ = writeln!(io::stderr(), "{}: {:.0}%, {left} left", bar.message(), 100.0 * share);
        }
    });
}

/// Shows a line of text in the bar's place, on a terminal alone.
pub fn status(line: String) {
    let new_bar = || {
        let style = ProgressStyle::with_template("{wide_msg}").expect("the template is sound");
        ProgressBar::no_length().with_style(style)
    };
    with_bar("", new_bar, |shown| shown.bar.set_message(line));
}

pub fn clear() {
    if let Some(shown) = CURRENT.lock().unwrap_or_else(PoisonError::into_inner).take() {
        shown.bar.finish_and_clear();
    }
}

fn with_bar(work: &str, new_bar: impl FnOnce() -> ProgressBar, update: impl FnOnce(&mut Shown)) {
    let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(shown) = current.take_if(|shown| shown.work != work) {
        shown.bar.finish_and_clear();
    }
    update(current.get_or_insert_with(|| Shown {
        work: work.into(),
        bar: new_bar(),
        next_line: Instant::now() + LINE_PAUSES.0,
    }));
}
