mod house;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use console::style;
use dormouse::{AUDIO, Dreams, Filter, Hit, MemoryId, Metric, Query, Store, Time, VISUAL};
use house::{House, SOUND_WIDTH, VIEW_WIDTH};
use serde_json::{Value, json};

use crate::open;
use crate::terminal::{Output, count, plain, size};

/// Watch a robot's memory at work, with nothing to set up
///
/// The robot's house is made up; every figure is measured here and now.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse demo
  dormouse demo house.mem && dormouse recall house.mem --like 42 --modality visual")]
pub struct Args {
    /// A new or empty folder to keep the store in [default: a temporary one]
    store: Option<PathBuf>,
    /// How many moments the robot lives through
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1000..=1_000_000))]
    moments: u32,
}

const QUERIES: usize = 200;

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let temporary = args.store.is_none().then(tempfile::tempdir).transpose()?;
    let path = args.store.as_deref().or(temporary.as_ref().map(AsRef::as_ref));
    let path = path.context("there is no folder for the store")?;
    ensure!(
        !path.read_dir().is_ok_and(|mut entries| entries.next().is_some()),
        "{} is not empty; the demo makes a store of its own",
        path.display(),
    );
    let builder = open::builder().create(true).indexes(true);
    let builder = builder.modality(VISUAL, VIEW_WIDTH, Metric::Cosine);
    let store = builder.modality(AUDIO, SOUND_WIDTH, Metric::L2).open(path)?;
    let mut story = Story { house: House::new(), output };
    open::closing(store, |store| {
        story.day(store, args.moments)?;
        let used = story.recall(store)?;
        story.night(store)?;
        story.months(store, &used)
    })?;
    story.morning(path, args.store.is_some())
}

struct Story<'a> {
    house: House,
    output: &'a mut Output,
}

impl Story<'_> {
    fn tell(&mut self, title: &str, text: String, mut figures: Value) -> Result<()> {
        figures["chapter"] = json!(title.to_lowercase());
        let text = text.replace('\n', "\n  ");
        self.output.report(&figures, format!("{}\n  {text}\n", style(title).cyan().bold()))?;
        self.output.flush()
    }

    fn day(&mut self, store: &Store, moments: u32) -> Result<()> {
        let dawn = Time::now().0 - i64::from(moments) * 1_000_000_000;
        let times = (0..i64::from(moments)).map(|second| Time(dawn + second * 1_000_000_000));
        let day: Vec<_> = times.map(|time| self.house.moment().time(time)).collect();
        let charger = self.house.moment().key("charger").note("Home.").pinned(true);
        let (seconds, _) = timed(|| store.remember_many(day))?;
        let (one, _) = timed(|| store.remember(charger))?;
        let (indexing, ()) = timed(|| store.reindex())?;
        let text = format!(
            "A robot roams a house and remembers {}: a view, a sound and a place each.\n\
             They are safe on disk in {} and indexed in {}.\n\
             It pins one more, its charger. That single durable write takes {}.",
            count(moments, "moment"),
            span(seconds),
            span(indexing),
            span(one),
        );
        let figures = json!({
            "memories": moments + 1, "write_seconds": seconds, "index_seconds": indexing,
            "one_write_seconds": one,
        });
        self.tell("Day", text, figures)
    }

    /// Returns the memories that were of use.
    fn recall(&mut self, store: &Store) -> Result<Vec<MemoryId>> {
        let snapshot = store.snapshot();
        let moments: Vec<_> = (0..QUERIES).map(|_| self.house.moment()).collect();
        let views = moments.iter().filter_map(|moment| moment.values(VISUAL));
        let queries: Vec<_> = views.map(|view| Query::new(VISUAL, view)).collect();
        let exact: Vec<_> = queries.iter().cloned().map(Query::exact).collect();
        let (seconds, answers) = timed(|| snapshot.recall_many(&queries, 1))?;
        let truths = snapshot.recall_many(&exact, 1)?;
        let shared = |(hits, truth): (&Vec<Hit>, &Vec<Hit>)| {
            hits.iter().filter(|hit| truth.iter().any(|other| other.id == hit.id)).count()
        };
        let found: usize = answers.iter().zip(&truths).map(shared).sum();
        let recall = found as f64 / truths.iter().map(Vec::len).sum::<usize>() as f64;

        let used: Vec<_> = answers.iter().filter_map(|hits| Some(hits.first()?.id)).collect();
        let mut errors = Vec::new();
        for (id, moment) in used.iter().zip(&moments) {
            let places = snapshot.summary(*id)?.place.zip(moment.place);
            errors.extend(places.map(|(a, b)| (a.x - b.x).hypot(a.y - b.y)));
        }
        errors.sort_by(f64::total_cmp);
        let (each, error) = (seconds / QUERIES as f64, errors[errors.len() / 2]);
        let text = format!(
            "\"Have I seen this before?\" It asks of {QUERIES} new views, and each answer takes {}.\n\
             The answers hold {} of what exact search finds.\n\
             The best match was seen a median of {} from where the robot now stands.",
            span(each),
            style(format!("{:.1}%", 100.0 * recall)).bold(),
            style(format!("{:.0} cm", 100.0 * error)).bold(),
        );
        self.tell("Recall", text, json!({ "seconds": each, "recall": recall, "metres": error }))?;
        Ok(used)
    }

    fn night(&mut self, store: &Store) -> Result<()> {
        let (seconds, mut night) = timed(|| store.nrem())?;
        let dreams = super::sleep::dream(night.seed(1), store.snapshot(), 20)?;
        let (snapshot, filter) = (store.snapshot(), Filter::new().dreams(Dreams::Only));
        let mut all = Vec::new();
        for dream in snapshot.list(&filter)? {
            all.extend(snapshot.details(dream.id)?.dream);
        }
        let strangest = all.iter().max_by(|a, b| a.reaction.total_cmp(&b.reaction));
        let sources = &strangest.context("there was no dream")?.sources;
        let room = |part: usize| snapshot.summary(sources[part].1).map(|it| it.tags.concat());
        let consolidated = night.nrem().consolidated;
        let text = format!(
            "NREM moves {} to long-term memory in {}, and every score fades a little.\n\
             In REM it has {}. The strangest joins a view of the {} to a sound from the {}.",
            count(consolidated, "moment"),
            span(seconds),
            count(dreams, "dream"),
            room(0)?,
            room(1)?,
        );
        let figures = json!({ "consolidated": consolidated, "seconds": seconds, "dreams": dreams });
        self.tell("Night", text, figures)
    }

    fn months(&mut self, store: &Store, used: &[MemoryId]) -> Result<()> {
        let (before, bytes_before) = (store.snapshot().stats(), store.bytes()?);
        let mut transaction = store.transaction();
        used.iter().fold(&mut transaction, |all, id| all.reinforce(*id));
        transaction.commit()?;
        while store.snapshot().stats().memories == before.memories {
            store.nrem()?;
        }
        let (snapshot, bytes) = (store.snapshot(), store.bytes()?);
        let (nights, left) = (snapshot.stats().sleeps, snapshot.stats().memories);
        let text = format!(
            "On night {nights}, the {} that it never used fade away.\n\
             {} stay: those that it recalled or dreamt of, and the charger.\n\
             The store shrinks from {} to {}.",
            count(before.memories - left, "moment"),
            style(left).bold(),
            size(bytes_before),
            style(size(bytes)).bold(),
        );
        let figures = json!({
            "sleeps": nights, "memories": left, "bytes_before": bytes_before, "bytes": bytes,
        });
        self.tell("Months", text, figures)
    }

    fn morning(&mut self, path: &Path, is_kept: bool) -> Result<()> {
        let (seconds, charger) = timed(|| {
            open::builder().indexes(true).read_only(true).open(path)?.snapshot().find("charger")
        })?;
        let found = open::builder().verify(path)?;
        ensure!(charger.is_some() && found.damage.is_empty(), "the store came back damaged");
        let next = match is_kept {
            true => format!("dormouse list {}", plain(&path.to_string_lossy())),
            false => "dormouse demo house.mem".into(),
        };
        let text = format!(
            "Switched on again, it opens the store and finds its charger in {}.\n\
             All {} pass their checksums.\n\nTo look around the store: {}",
            span(seconds),
            size(found.bytes),
            style(next).bold(),
        );
        self.tell("Morning", text, json!({ "open_seconds": seconds, "bytes": found.bytes }))
    }
}

fn timed<T>(work: impl FnOnce() -> dormouse::Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let value = work()?;
    Ok((start.elapsed().as_secs_f64(), value))
}

fn span(seconds: f64) -> impl std::fmt::Display {
    let text = match seconds {
        ..1e-3 => format!("{:.0} µs", seconds * 1e6),
        ..1e-2 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.1} s"),
    };
    style(text).bold()
}
