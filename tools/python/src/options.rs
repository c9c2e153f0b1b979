//! The keyword arguments that choose, order and rank memories. Every call reads them here.
//!
//! They come as the user wrote them. Texts and numbers, which are what a control loop passes, are
//! read without running any Python. Times and places go through `dormouse._values`.

use std::time::Duration;

use dormouse::{Dreams, Error, Filter, Listing, Near, Place, Query, Time};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;

use crate::Record;
use crate::condition::condition;
use crate::errors::{OrRaise, naming};
use crate::value::in_python;

/// Which options a call takes. Each variant is named after the class in `_query.py` that documents
/// them, so `Options` are those of a recall.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Filter,
    Listing,
    Options,
}

/// The options that were given. The others keep the engine's defaults.
#[derive(Default)]
pub struct Options {
    listing: Listing,
    recall: Option<f32>,
    exact: bool,
    max_distance: Option<f32>,
    score_weight: Option<f32>,
    recency_weight: Option<f32>,
    half_life: Option<Duration>,
    at: Option<Time>,
    without_disk: bool,
}

/// The options that go in pairs, and so wait until all have been read.
#[derive(Default)]
struct Pairs<'py> {
    near: Option<Place>,
    within: Option<f64>,
    text: Option<PyBackedStr>,
    params: Option<Bound<'py, PyAny>>,
}

pub fn filter(given: &Record<'_>) -> PyResult<Filter> {
    Ok(Options::read(given, Call::Filter)?.listing.filter)
}

pub fn listing(given: &Record<'_>) -> PyResult<Listing> {
    Ok(Options::read(given, Call::Listing)?.listing)
}

impl Options {
    pub fn of_recall(given: &Record<'_>) -> PyResult<Self> {
        Self::read(given, Call::Options)
    }

    fn read(given: &Record<'_>, call: Call) -> PyResult<Self> {
        let (py, mut options, mut pairs) = (given.py(), Self::default(), Pairs::default());
        for (name, value) in given {
            let name = name.extract()?;
            let is_known = if value.is_none() {
                names(py, call)?.iter().any(|known| known == name)
            } else {
                let outcome = options.set(call, name, &value, &mut pairs);
                outcome.map_err(|error| naming(py, name, error))?
            };
            if !is_known {
                let known = names(py, call)?.join(", ");
                return Err(PyTypeError::new_err(format!(
                    "unexpected keyword argument '{name}'; the options are {known}"
                )));
            }
        }
        pairs.add_to(py, &mut options.listing)?;
        Ok(options)
    }

    /// Returns whether the call has an option of this name.
    fn set<'py>(
        &mut self,
        call: Call,
        name: &str,
        value: &Bound<'py, PyAny>,
        pairs: &mut Pairs<'py>,
    ) -> PyResult<bool> {
        let (py, listing) = (value.py(), &mut self.listing);
        let converted = |function| in_python(py, function, (value,));
        let bound = || in_python(py, "bound", (value, name))?.extract().map(Time);
        let count =
            || value.extract().or_else(|_| in_python(py, "natural", (value, name))?.extract());
        match (call, name) {
            (_, "where") => pairs.text = Some(value.extract()?),
            (_, "params") => pairs.params = Some(value.clone()),
            (_, "near") => {
                let coordinates: Vec<f64> = converted("place")?.extract()?;
                pairs.near = Some(Place::from_slice(&coordinates).or_raise(py)?);
            }
            (_, "within") => pairs.within = Some(value.extract()?),
            (_, "frame") => listing.filter.frame = Some(value.extract()?),
            (_, "since") => listing.filter.since = Some(bound()?),
            (_, "until") => listing.filter.until = Some(bound()?),
            (_, "tag") if value.is_instance_of::<PyString>() => {
                listing.filter.tags = vec![value.extract()?];
            }
            (_, "tag") => listing.filter.tags = converted("tags")?.extract()?,
            (_, "dreams") => listing.filter.dreams = dreams(value)?,

            (Call::Listing, "order") => listing.order = Some(value.extract()?),
            (Call::Listing, "descending") => listing.descending = value.extract()?,
            (Call::Listing, "limit") => listing.limit = Some(count()?),
            (Call::Listing, "offset") => listing.offset = count()?,

            (Call::Options, "recall") => self.recall = Some(value.extract()?),
            (Call::Options, "exact") => self.exact = value.is_truthy()?,
            (Call::Options, "max_distance") => self.max_distance = Some(value.extract()?),
            (Call::Options, "score_weight") => self.score_weight = Some(value.extract()?),
            (Call::Options, "recency_weight") => self.recency_weight = Some(value.extract()?),
            (Call::Options, "half_life") => self.half_life = converted("half_life")?.extract()?,
            (Call::Options, "at") => self.at = Some(Time(converted("nanoseconds")?.extract()?)),
            (Call::Options, "without_disk") => self.without_disk = value.extract()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Each cue is a modality, a vector and a weight. The first one's weight is 1.
    pub fn query<'a>(
        &self,
        mut cues: impl Iterator<Item = (&'a str, &'a [f32], f32)>,
        limit: usize,
    ) -> Query<'a> {
        let (modality, vector, _) = cues.next().expect("the package passes at least one cue");
        let mut query = Query::new(modality, vector).limit(limit);
        query = query.filter(self.listing.filter.clone());
        for (modality, vector, weight) in cues {
            query = query.and(modality, vector, weight);
        }
        query = with(query, if self.exact { Some(1.0) } else { self.recall }, Query::recall);
        query = with(query, self.max_distance, Query::max_distance);
        query = with(query, self.score_weight, Query::score_weight);
        query = with(query, self.recency_weight, Query::recency_weight);
        query = with(query, self.half_life, Query::half_life);
        query = with(query, self.at, Query::at);
        if self.without_disk { query.without_disk() } else { query }
    }
}

impl Pairs<'_> {
    fn add_to(self, py: Python<'_>, listing: &mut Listing) -> PyResult<()> {
        let refuse = |message: &str| Err(Error::Invalid(message.into())).or_raise(py);
        let is_by_distance =
            listing.order.as_ref().is_some_and(|order| order.eq_ignore_ascii_case("distance"));
        listing.filter.near = match (self.near, self.within) {
            (None, None) => None,
            (Some(place), Some(within)) => Some(Near { place, within }),
            (Some(place), None) if is_by_distance => Some(Near { place, within: f64::INFINITY }),
            _ => return refuse("near and within go together, as in near=(2.0, 1.5), within=3.0"),
        };
        if let Some(text) = &self.text {
            listing.filter.conditions.push(condition(py, text, self.params.as_ref())?);
        } else if let Some(params) = &self.params
            && params.is_truthy()?
        {
            return refuse("params needs a condition, as in where=\"room = :room\"");
        }
        Ok(())
    }
}

/// Calls a builder's setter if there is a value for it.
pub fn with<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    if let Some(value) = value { set(builder, value) } else { builder }
}

fn dreams(given: &Bound<'_, PyAny>) -> PyResult<Dreams> {
    if given.eq(false)? {
        Ok(Dreams::Without)
    } else if given.eq(true)? {
        Ok(Dreams::With)
    } else if given.eq("only")? {
        Ok(Dreams::Only)
    } else {
        let message = format!("dreams is {}, but must be False, True or 'only'", given.repr()?);
        Err(Error::Invalid(message)).or_raise(given.py())
    }
}

fn names(py: Python<'_>, call: Call) -> PyResult<Vec<String>> {
    let class = py.import("dormouse._query")?.getattr(format!("{call:?}"))?;
    class.getattr("__annotations__")?.try_iter()?.map(|name| name?.extract()).collect()
}
