//! Memories and modalities, to and from Python.

use dormouse::{
    Attribute, Details, Dream, Fields, Memory, MemoryId, Modality, Orientation, Payload, Place,
    Snapshot, Time,
};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::errors::{OrRaise, naming};
use crate::{Record, record, value};

pub type Vector<'py> = Bound<'py, PyArray1<f32>>;
pub type Ids<'py> = Bound<'py, PyArray1<i64>>;

/// The name, width, metric and encoder.
pub type Definition = (String, usize, String, String);

pub fn modality(py: Python<'_>, (name, width, metric, encoder): Definition) -> PyResult<Modality> {
    Ok(Modality::new(name, width, metric.parse().or_raise(py)?).encoder(encoder))
}

pub fn definition(modality: Modality) -> Definition {
    (modality.name, modality.width, modality.metric.to_string(), modality.encoder)
}

#[pyfunction]
pub fn nanoseconds(py: Python<'_>, seconds: f64) -> PyResult<i64> {
    Ok(Time::from_seconds(seconds).or_raise(py)?.0)
}

pub fn id_array(py: Python<'_>, ids: impl IntoIterator<Item = MemoryId>) -> Ids<'_> {
    PyArray1::from_iter(py, ids.into_iter().map(|id| id.0 as i64))
}

/// A dream's sources, reaction and night.
pub type DreamParts = (Vec<(String, u64)>, f32, u64);

/// `vectors` has each one's modality, values and encoder.
pub fn memory(
    vectors: Vec<(String, Vector<'_>, Option<String>)>,
    parts: &Record<'_>,
    fields: &Record<'_>,
    dream: Option<DreamParts>,
) -> PyResult<Memory> {
    let (py, mut memory) = (parts.py(), Memory::new());
    for (modality, values, encoder) in vectors {
        memory = memory.vector(modality, values.to_vec()?);
        if let Some(encoder) = encoder {
            memory = memory.encoder(encoder);
        }
    }
    let mut set = |attribute: Attribute, given| {
        set_part(&mut memory, &attribute, &given)
            .map_err(|error| naming(py, attribute.name(), error))
    };
    for (name, given) in parts {
        set(Attribute::new(name.extract()?), given)?;
    }
    for (name, given) in fields {
        let name = name.extract()?;
        Fields::check_name(name).or_raise(py)?;
        set(Attribute::Field(name.into()), given)?;
    }
    if let Some((sources, reaction, night)) = dream {
        let sources = sources.into_iter().map(|(modality, id)| (modality, MemoryId(id))).collect();
        memory.dream = Some(Dream { sources, reaction, night });
    }
    Ok(memory)
}

/// Sets one attribute from its canonical form. `None` leaves it as it is.
pub fn set_part(
    memory: &mut Memory,
    attribute: &Attribute,
    given: &Bound<'_, PyAny>,
) -> PyResult<()> {
    let (py, numbers) = (given.py(), || given.extract::<Vec<f64>>());
    match attribute {
        _ if given.is_none() => {}
        Attribute::Id => return Err(PyTypeError::new_err("the store chooses a memory's id")),
        Attribute::Key => memory.key = given.extract()?,
        Attribute::Time => memory.time = Some(Time(given.extract()?)),
        Attribute::Place => memory.place = Some(Place::from_slice(&numbers()?).or_raise(py)?),
        Attribute::Orientation => {
            memory.orientation = Some(Orientation::from_slice(&numbers()?).or_raise(py)?);
        }
        Attribute::Frame => memory.frame = given.extract()?,
        Attribute::Episode => memory.episode = given.extract()?,
        Attribute::Tags => memory.tags = given.extract()?,
        Attribute::Note => memory.note = given.extract()?,
        Attribute::Source => memory.source = given.extract()?,
        Attribute::Score => memory.score = given.extract()?,
        Attribute::Pinned => memory.pinned = given.extract()?,
        Attribute::Payload => {
            let (media_type, bytes): (_, PyBackedBytes) = given.extract()?;
            memory.payload = Some(Payload { media_type, bytes: bytes.to_vec() });
        }
        Attribute::Field(name) => {
            if let Some(value) = value::value(given)? {
                memory.fields.insert(name, value);
            }
        }
    }
    Ok(())
}

/// The attributes of a `dormouse.Details`.
pub fn details_record<'py>(
    py: Python<'py>,
    snapshot: &Snapshot,
    details: Details,
) -> PyResult<Record<'py>> {
    let Details {
        id,
        key,
        time,
        place,
        orientation,
        frame,
        fields,
        episode,
        tags,
        note,
        source,
        score,
        pinned,
        dream,
        modalities,
        media_type,
    } = details;
    let summary = snapshot.summary(id).or_raise(py)?;
    let values = PyDict::new(py);
    for (name, value) in fields {
        values.set_item(name, value::to_python(py, value)?)?;
    }
    let dream = dream.map(|Dream { sources, reaction, night }| -> DreamParts {
        (sources.into_iter().map(|(modality, id)| (modality, id.0)).collect(), reaction, night)
    });
    record!(py, {
        "id": id.0,
        "key": key,
        "time_ns": time.0,
        "place": place.map(|place| (place.x, place.y, place.z)),
        "orientation": orientation.map(|facing| <(_, _, _, _)>::from(facing.quaternion())),
        "frame": frame,
        "fields": values,
        "episode": episode,
        "tags": tags,
        "note": note,
        "source": source,
        "score": score,
        "pinned": pinned,
        "dream": dream,
        "modalities": modalities,
        "media_type": media_type,
        "revision": summary.revision,
        "has_slept": summary.has_slept,
        "dreamt": summary.dreamt,
        "nights_left": snapshot.nights_left(&summary),
    })
}
