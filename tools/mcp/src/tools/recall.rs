//! The tool `recall`.

use dormouse::{Filter, Hit, MemoryId, Modality, Query, Snapshot};
use dormouse_ask::{Visits, words_recall};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::backend::{Backend, modalities_for_words};
use crate::error::require;
use crate::filters::Filters;
use crate::limits::{check_limit, first_that_fit, shortened};
use crate::tool::{Call, Effect, Tool};
use crate::{Answer, Error, Picture, Result, card};

pub const TOOL: Tool = Tool::new::<Recall>(
    "recall",
    Effect::Reads,
    "Find where and when the robot saw or was told something. Give `text`, or `like` for memories \
     that resemble one you have. Returns `hits`, best first, each with its time and pose, and the \
     pictures of the first few. The nearest pictures come back even if none shows the thing, so \
     look at them before you answer. For the last sighting, compare the times of the true hits, \
     or narrow with `since`. `notes` holds the memories whose notes or tags have words of `text`; \
     if the store cannot search pictures by words, those are the `hits`.",
);

const LIMIT_DEFAULT: usize = 5;
const LIMIT_MAX: usize = 20;
const PICTURES_DEFAULT: usize = 3;
const PICTURES_MAX: usize = 8;
const TEXT_BYTES_MAX: usize = 2000;
const HITS_BYTES_MAX: usize = 16_000;
const NOTES_BYTES_MAX: usize = 8000;

#[derive(Deserialize, JsonSchema)]
struct Recall {
    /// What to look for. A short description such as "a red mug" works better than a question.
    text: Option<String>,
    /// Instead of `text`, the id of a memory. It can itself be a hit.
    like: Option<u64>,
    /// The most hits. Default: 5.
    #[schemars(range(min = 1, max = LIMIT_MAX))]
    limit: Option<usize>,
    /// How many of the first hits come with their picture. Default: 3.
    #[schemars(range(max = PICTURES_MAX))]
    pictures: Option<usize>,
    /// Whether to give only the best hit of each visit, which is a stretch of time in which the
    /// robot kept seeing the same scene. Default: true for `text`, and false for `like`.
    visits: Option<bool>,
    /// The kind of vector to compare. It is needed only if several fit.
    modality: Option<String>,
    #[serde(flatten)]
    filters: Filters,
}

/// A call whose arguments have been checked.
struct Search<'a> {
    backend: &'a Backend,
    snapshot: Snapshot,
    filter: Filter,
    limit: usize,
    pictures: usize,
    wants_visits: bool,
    modality: Option<String>,
}

impl Call for Recall {
    fn run(self, backend: &Backend) -> Result<Answer> {
        let search = Search {
            backend,
            snapshot: backend.store.snapshot(),
            filter: self.filters.filter()?,
            limit: self.limit.unwrap_or(LIMIT_DEFAULT),
            pictures: self.pictures.unwrap_or(PICTURES_DEFAULT),
            wants_visits: self.visits.unwrap_or(self.like.is_none()),
            modality: self.modality,
        };
        check_limit(search.limit, LIMIT_MAX)?;
        require!(search.pictures <= PICTURES_MAX, "`pictures` can be at most {PICTURES_MAX}");
        match (self.text.filter(|text| !text.trim().is_empty()), self.like) {
            (Some(text), None) => search.by_words(&text),
            (None, Some(id)) => search.by_likeness(MemoryId(id)),
            _ => Err(Error::BadCall(
                "give either `text`, such as \"the sink\", or `like`, the id of a memory; to ask by \
                 filters alone, use `list`".into())),
        }
    }
}

impl Search<'_> {
    fn by_words(&self, text: &str) -> Result<Answer> {
        require!(
            text.len() <= TEXT_BYTES_MAX,
            "`text` is too long; describe the thing in a few words"
        );
        let (noted_in, ids) = self.backend.search_notes(text, &self.filter, self.limit)?;
        let notes = ids.iter().filter_map(|id| card::brief(&noted_in, *id).transpose());
        let notes = notes.collect::<Result<Vec<_>>>()?;
        let notes_alone = |notes, why: &str| {
            let mut answer = self.answer(&noted_in, "notes and tags", notes);
            answer.data["hint"] = json!(format!(
                "Pictures were not searched, because {why}. Only whole words match, so try \
                 synonyms, or use `list` with a condition."
            ));
            Ok(answer)
        };

        let Some(modality) = self.choose(modalities_for_words(&self.snapshot), "words")? else {
            return notes_alone(notes, "no encoder of this store reads words");
        };
        let reader = match self.backend.reader(&self.snapshot, modality) {
            Ok(reader) => reader,
            Err(error) => {
                let cause = shortened(&error.to_string(), TEXT_BYTES_MAX);
                return notes_alone(notes, &format!("their model failed to load ({cause})"));
            }
        };
        let vector = reader.read(text)?;
        let query = Query::new(&modality.name, &vector).recall(words_recall(&self.snapshot));
        let mut answer = self.nearest(modality, query)?;
        let missed = dormouse_ask::unsearched_pictures(&self.snapshot, &modality.name)?;
        if missed > 0 {
            answer.data["pictures_not_searched"] = json!(missed);
        }
        answer.data["notes"] = first_that_fit(notes, NOTES_BYTES_MAX).into();
        Ok(answer)
    }

    fn by_likeness(&self, id: MemoryId) -> Result<Answer> {
        let memory = self.snapshot.summary(id)?;
        let all = self.snapshot.modalities().iter().enumerate();
        let held = all.filter(|(position, _)| memory.has_modality(*position));
        let held = held.map(|(_, modality)| modality).collect();
        let no_vector = || {
            Error::BadCall(format!("memory {id} has no vector; search for its words with `text`"))
        };
        let modality = self.choose(held, &format!("memory {id}"))?.ok_or_else(no_vector)?;
        let vector = self.snapshot.vector(id, &modality.name)?.ok_or_else(no_vector)?;
        self.nearest(modality, Query::new(&modality.name, &vector))
    }

    /// The modality that was named, or else the only one that fits.
    fn choose<'a>(&self, fitting: Vec<&'a Modality>, cue: &str) -> Result<Option<&'a Modality>> {
        let names: Vec<_> = fitting.iter().map(|modality| &modality.name).collect();
        let Some(name) = &self.modality else {
            require!(
                names.len() <= 1,
                "the modalities {names:?} each fit {cue}; choose one with `modality`"
            );
            return Ok(fitting.first().copied());
        };
        let named = fitting.iter().find(|modality| modality.name == *name);
        require!(
            named.is_some(),
            "modality {name:?} does not fit {cue}; leave it out, or choose from {names:?}"
        );
        Ok(named.copied())
    }

    fn nearest(&self, modality: &Modality, query: Query<'_>) -> Result<Answer> {
        let Self { snapshot, filter, limit, .. } = self;
        let hits: Vec<(Hit, Option<Value>)> = if self.wants_visits {
            let (visits, _) =
                Visits::new(snapshot, &modality.name, filter).recall(&query, *limit)?;
            let visits = visits.into_iter();
            visits
                .map(|visit| {
                    (visit.hit, Some(json!({ "since": visit.since, "until": visit.until })))
                })
                .collect()
        } else {
            let hits = snapshot.recall(query.limit(*limit).filter(filter.clone()))?;
            hits.into_iter().map(|hit| (hit, None)).collect()
        };
        let mut cards = Vec::new();
        for (hit, visit) in hits {
            let Some(mut card) = card::brief(snapshot, hit.id)? else { continue };
            card["distance"] = json!(card::rounded(hit.distance.into()));
            if let Some(visit) = visit {
                card["visit"] = visit;
            }
            cards.push(card);
        }
        Ok(self.answer(snapshot, &format!("modality {}", modality.name), cards))
    }

    /// As many hits as fit, with the pictures of the first.
    fn answer(&self, snapshot: &Snapshot, searched: &str, cards: Vec<Value>) -> Answer {
        let found = cards.len();
        let mut hits = first_that_fit(cards, HITS_BYTES_MAX);
        let picture =
            |card: &mut Value| Picture::for_card(snapshot, MemoryId(card["id"].as_u64()?), card);
        let pictures = hits.iter_mut().take(self.pictures).filter_map(picture).collect();
        let mut data = json!({ "searched": searched, "hits": hits });
        if hits.len() < found {
            data["hits_left_out"] = json!(found - hits.len());
        }
        Answer { data, pictures }
    }
}
