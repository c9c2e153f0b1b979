//! Finding memories by words or by a picture, among those that pass the filters.

use dormouse::{Filter, Modality, Query};
use dormouse_ask::{Visit, Visits, unsearched_pictures, words_recall};
use dormouse_encoders::Input;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::card::card;
use super::selection::Wanted;
use super::{Answer, Asked, cards, microseconds};
use crate::View;
use crate::http::Refusal;

const HITS: usize = 12;

#[derive(Deserialize)]
pub(crate) struct Question {
    text: Option<String>,
    /// The number of a picture that was sent before.
    picture: Option<u64>,
}

#[derive(Default, Serialize)]
pub(crate) struct Findings {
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
    asked: &Asked<'_>,
    wanted: &Wanted,
    question: &Question,
) -> Answer<Option<Findings>> {
    let (snapshot, filter) = (&asked.snapshot, wanted.filter(asked)?);
    if !asked.opened.is_indexed {
        return Ok(None);
    }
    let (input, mut findings) = match question {
        Question { text: Some(text), picture: None } => {
            (Input::Texts, notes(asked, text, &filter)?)
        }
        Question { text: None, picture: Some(_) } => (Input::Pictures, Findings::default()),
        _ => return Err(Refusal::invalid("a search needs either words or a picture")),
    };
    let Some(modality) = choose_modality(asked, wanted, input)? else {
        let refusal = Refusal::invalid("no encoder of this store reads pictures");
        return if input == Input::Texts { Ok(Some(findings)) } else { Err(refusal) };
    };
    let name = &modality.name;
    (findings.modality, findings.metric) = (Some(name.clone()), Some(modality.metric.to_string()));

    let mut cues = asked.opened.summaries.cues.lock();
    let vector = match question.picture {
        Some(number) => cues.of_picture(modality, number)?,
        None => cues.of_words(snapshot, modality, question.text.as_deref().unwrap_or_default()),
    };
    drop(cues);
    let vector = match vector {
        Ok(vector) => vector,
        Err(why) => return Ok(Some(Findings { failure: Some(why), ..findings })),
    };
    let mut query = Query::new(name, &vector);
    if input == Input::Texts {
        query = query.recall(words_recall(snapshot));
    }
    let (visits, _) = Visits::new(snapshot, name, &filter).recall(&query, HITS)?;
    findings.visits.extend(visits.into_iter().map(|Visit { hit, since, until }| {
        json!({
            "card": card(snapshot, hit.id, Some(name)), "distance": hit.distance,
            "since": microseconds(since), "until": microseconds(until),
        })
    }));
    findings.unsearched = unsearched_pictures(snapshot, name)?;
    Ok(Some(findings))
}

/// Of those whose encoders read the input: the one that the filter names, or else the fullest. Among
/// equals it is the newest, since a model is usually added to improve on the one before.
fn choose_modality<'a>(
    asked: &'a Asked<'_>,
    wanted: &Wanted,
    input: Input,
) -> Answer<Option<&'a Modality>> {
    let census = asked.census()?;
    let all = asked.snapshot.modalities().iter().zip(&census.vectors);
    let fitting = all.filter(|(modality, _)| input.is_read_by(&modality.encoder));
    let is_named = |modality: &Modality| wanted.modality.as_ref() == Some(&modality.name);
    let best = fitting.max_by_key(|&(modality, memories)| (is_named(modality), *memories));
    Ok(best.map(|(modality, _)| modality))
}

fn notes(asked: &Asked<'_>, text: &str, filter: &Filter) -> Answer<Findings> {
    let mut keywords = asked.opened.summaries.keywords.lock();
    // The index may be ahead of the request's snapshot, and cannot go back.
    let snapshot = asked.opened.store.snapshot();
    let ids = keywords.get_or_insert_default().search(&snapshot, text, filter, usize::MAX)?;
    let notes = cards(&snapshot, ids.iter().copied().take(HITS), None);
    Ok(Findings { notes, notes_count: ids.len(), ..Findings::default() })
}

/// Keeps the index of words up with the store. It holds the snapshot that it last saw, and with
/// that the disk space of all that has been forgotten since.
pub(crate) fn tidy(view: &View) {
    let opened = view.source.opened();
    // A search that holds the lock updates the index itself.
    let Some(mut keywords) = opened.summaries.keywords.try_lock() else { return };
    if keywords.as_mut().is_some_and(|index| index.update(&opened.store.snapshot()).is_err()) {
        *keywords = None;
    }
}
