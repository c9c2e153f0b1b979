//! The one progress bar. It shows only on a terminal, and only once work has proved long.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const TICKS: u64 = 1000;
const PATIENCE: Duration = Duration::from_millis(200);
const TEMPLATE: &str = "{msg:24} {bar:32.cyan/dim} {percent:>3}%  {eta} left";

static CURRENT: Mutex<Option<(String, ProgressBar)>> = Mutex::new(None);

/// Other `work` than last time starts a new bar.
pub fn show(work: &str, share: f32) {
    let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, bar)) = current.take_if(|(shown, _)| shown != work) {
        bar.finish_and_clear();
    }
    let (_, bar) = current.get_or_insert_with(|| {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is sound");
        let bar = ProgressBar::new(TICKS).with_style(style.progress_chars("━╸─"));
        (work.into(), bar.with_message(super::plain(work).into_owned()))
    });
    if bar.elapsed() > PATIENCE {
        bar.set_position((share * TICKS as f32) as u64);
    }
}

/// Shows a line of text in the bar's place.
pub fn status(line: String) {
    let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, bar)) = current.take_if(|(shown, _)| !shown.is_empty()) {
        bar.finish_and_clear();
    }
    let (_, bar) = current.get_or_insert_with(|| {
        let style = ProgressStyle::with_template("{wide_msg}").expect("the template is sound");
        (String::new(), ProgressBar::no_length().with_style(style))
    });
    bar.set_message(line);
}

pub fn clear() {
    if let Some((_, bar)) = CURRENT.lock().unwrap_or_else(PoisonError::into_inner).take() {
        bar.finish_and_clear();
    }
}
