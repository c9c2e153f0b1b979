//! Finding memories by words or by a picture, among those that pass the filters.

use dormouse::{Filter, Modality, Query};
use dormouse_ask::{Visit, Visits, unsearched_pictures, words_recall};
use dormouse_encoders::Input;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::card::card;
use super::selection::FilterQuery;
use super::{Answer, Context, cards, microseconds};
use crate::View;
use crate::http::HttpError;

const HITS: usize = 12;

#[derive(Deserialize)]
pub(crate) struct SearchQuery {
    text: Option<String>,
    /// The number of a picture that was sent before.
    picture: Option<u64>,
}

#[derive(Default, Serialize)]
pub(crate) struct SearchResults {
    /// The best of the memories whose notes or tags have some of the words, and how many there are.
    notes: Vec<Value>,
    notes_count: usize,
    /// The modality that was searched, and its metric. None if no encoder of the store fits.
    modality: Option<String>,
    metric: Option<String>,
    /// Why its encoder gave no vector, if it did not.
    failure: Option<String>,
    /// The best hit of each visit.
    visits: Vec<Value>,
    /// How many pictures have no vector in that modality.
    unsearched: usize,
}

/// Null while the indexes are loading.
pub(crate) fn search(
    context: &Context<'_>,
    filters: &FilterQuery,
    cue: &SearchQuery,
) -> Answer<Option<SearchResults>> {
    let (snapshot, filter) = (&context.snapshot, filters.filter(context)?);
    if !context.opened.is_indexed {
        return Ok(None);
    }
    let (input, mut results) = match cue {
        SearchQuery { text: Some(text), picture: None } => {
            (Input::Texts, notes(context, text, &filter)?)
        }
        SearchQuery { text: None, picture: Some(_) } => (Input::Pictures, SearchResults::default()),
        _ => return Err(HttpError::invalid("a search needs either words or a picture")),
    };
    let Some(modality) = choose_modality(context, filters, input)? else {
        let error = HttpError::invalid("no encoder of this store reads pictures");
        return if input == Input::Texts { Ok(Some(results)) } else { Err(error) };
    };
    let name = &modality.name;
    (results.modality, results.metric) = (Some(name.clone()), Some(modality.metric.to_string()));

    let mut cues = context.opened.caches.cues.lock();
    let vector = match cue.picture {
        Some(number) => cues.of_picture(modality, number)?,
        None => cues.of_words(snapshot, modality, cue.text.as_deref().unwrap_or_default()),
    };
    drop(cues);
    let vector = match vector {
        Ok(vector) => vector,
        Err(why) => return Ok(Some(SearchResults { failure: Some(why), ..results })),
    };
    let mut query = Query::new(name, &vector);
    if input == Input::Texts {
        query = query.recall(words_recall(snapshot));
    }
    let (visits, _) = Visits::new(snapshot, name, &filter).recall(&query, HITS)?;
    results.visits.extend(visits.into_iter().map(|Visit { hit, since, until }| {
        json!({
            "card": card(snapshot, hit.id, Some(name)), "distance": hit.distance,
            "since": microseconds(since), "until": microseconds(until),
        })
    }));
    results.unsearched = unsearched_pictures(snapshot, name)?;
    Ok(Some(results))
}

/// Of those whose encoders read the input: the one that the filter names, or else the fullest. Among
/// equals it is the newest, since a model is usually added to improve on the one before.
fn choose_modality<'a>(
    context: &'a Context<'_>,
    filters: &FilterQuery,
    input: Input,
) -> Answer<Option<&'a Modality>> {
    let inventory = context.inventory()?;
    let all = context.snapshot.modalities().iter().zip(&inventory.vectors);
    let fitting = all.filter(|(modality, _)| input.is_read_by(&modality.encoder));
    let is_named = |modality: &Modality| filters.modality.as_ref() == Some(&modality.name);
    let best = fitting.max_by_key(|&(modality, memories)| (is_named(modality), *memories));
    Ok(best.map(|(modality, _)| modality))
}

fn notes(context: &Context<'_>, text: &str, filter: &Filter) -> Answer<SearchResults> {
    let mut keywords = context.opened.caches.keywords.lock();
    // The index may be ahead of the request's snapshot, and cannot go back.
    let snapshot = context.opened.store.snapshot();
    let ids = keywords.get_or_insert_default().search(&snapshot, text, filter, usize::MAX)?;
    let notes = cards(&snapshot, ids.iter().copied().take(HITS), None);
    Ok(SearchResults { notes, notes_count: ids.len(), ..SearchResults::default() })
}

/// Keeps the index of words up with the store. It holds the snapshot that it last saw, and with
/// that the disk space of all that has been forgotten since.
pub(crate) fn tidy(view: &View) {
    let opened = view.source.opened();
    // A search that holds the lock updates the index itself.
    let Some(mut keywords) = opened.caches.keywords.try_lock() else { return };
    if keywords.as_mut().is_some_and(|index| index.update(&opened.store.snapshot()).is_err()) {
        *keywords = None;
    }
}
