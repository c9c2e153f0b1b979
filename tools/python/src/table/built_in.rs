//! The columns that every memory has.

use arrow_array::ArrayRef;
use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Float64Builder, Int64Builder, LargeStringBuilder, ListBuilder,
    MapBuilder, TimestampNanosecondBuilder, UInt64Builder,
};
use dormouse::{OnDisk, Snapshot, Summary};

/// One memory. `on_disk` is empty unless a column needs it.
pub struct Row<'a> {
    pub summary: Summary<'a>,
    pub on_disk: OnDisk,
}

/// Every built-in column, in the order of a table.
pub fn columns(snapshot: &Snapshot) -> Vec<BuiltIn<'_>> {
    let texts = || ListBuilder::new(LargeStringBuilder::new());
    let quaternion = |name, axis: usize| {
        float(name, move |row| Some(row.summary.orientation?.quaternion()[axis]))
    };
    vec![
        BuiltIn::new("id", Int64Builder::new(), |out, row| {
            out.append_value(row.summary.id.0 as i64);
        }),
        text("key", |row| row.on_disk.key.as_deref()).on_disk(),
        BuiltIn::new("time", TimestampNanosecondBuilder::new().with_timezone("UTC"), |out, row| {
            out.append_value(row.summary.time.0);
        }),
        float("x", |row| Some(row.summary.place?.x)),
        float("y", |row| Some(row.summary.place?.y)),
        float("z", |row| row.summary.place?.z),
        quaternion("qx", 0),
        quaternion("qy", 1),
        quaternion("qz", 2),
        quaternion("qw", 3),
        text("frame", |row| row.summary.frame),
        BuiltIn::new("episode", UInt64Builder::new(), |out, row| {
            out.append_option(row.summary.episode);
        }),
        BuiltIn::new("tags", texts(), |out, row| {
            out.append_value(row.summary.tags.iter().map(Some));
        }),
        text("note", |row| row.on_disk.note.as_deref()).on_disk(),
        text("source", |row| row.on_disk.source.as_deref()).on_disk(),
        float("score", |row| Some(row.summary.score)),
        BuiltIn::new("pinned", BooleanBuilder::new(), |out, row| {
            out.append_value(row.summary.pinned);
        }),
        BuiltIn::new("modalities", texts(), |out, row| {
            let all = snapshot.modalities().iter().enumerate();
            let present = all.filter(|(position, _)| row.summary.has_modality(*position));
            out.append_value(present.map(|(_, modality)| Some(&modality.name)));
        }),
        text("media_type", |row| row.on_disk.media_type.as_deref()).on_disk(),
        BuiltIn::new("dream_night", UInt64Builder::new(), |out, row| {
            out.append_option(row.on_disk.dream.as_ref().map(|dream| dream.night));
        })
        .on_disk(),
        float("dream_reaction", |row| Some(row.on_disk.dream.as_ref()?.reaction.into())).on_disk(),
        dream_sources().on_disk(),
    ]
}

fn float<'a>(name: &'static str, get: impl Fn(&Row<'_>) -> Option<f64> + 'a) -> BuiltIn<'a> {
    BuiltIn::new(name, Float64Builder::new(), move |out, row| out.append_option(get(row)))
}

fn text<'a>(
    name: &'static str,
    get: impl for<'r> Fn(&'r Row<'r>) -> Option<&'r str> + 'a,
) -> BuiltIn<'a> {
    BuiltIn::new(name, LargeStringBuilder::new(), move |out, row| out.append_option(get(row)))
}

fn dream_sources<'a>() -> BuiltIn<'a> {
    let builder = MapBuilder::new(None, LargeStringBuilder::new(), Int64Builder::new());
    BuiltIn::new("dream_sources", builder, |out, row| {
        let dream = row.on_disk.dream.as_ref();
        for (modality, id) in dream.iter().flat_map(|dream| &dream.sources) {
            out.keys().append_value(modality);
            out.values().append_value(id.0 as i64);
        }
        out.append(dream.is_some()).expect("each key was given a value");
    })
}

/// A column that is being built.
pub struct BuiltIn<'a> {
    pub name: &'static str,
    pub is_on_disk: bool,
    filler: Box<dyn Filler + 'a>,
}

/// An Arrow builder with the function that appends a row to it, whatever their types.
trait Filler {
    fn push(&mut self, row: &Row<'_>);
    fn finish(&mut self) -> ArrayRef;
}

impl<B: ArrayBuilder, F: Fn(&mut B, &Row<'_>)> Filler for (B, F) {
    fn push(&mut self, row: &Row<'_>) {
        (self.1)(&mut self.0, row);
    }

    fn finish(&mut self) -> ArrayRef {
        self.0.finish()
    }
}

impl<'a> BuiltIn<'a> {
    fn new<B: ArrayBuilder>(
        name: &'static str,
        builder: B,
        push: impl Fn(&mut B, &Row<'_>) + 'a,
    ) -> Self {
        Self { name, is_on_disk: false, filler: Box::new((builder, push)) }
    }

    fn on_disk(self) -> Self {
        Self { is_on_disk: true, ..self }
    }

    pub fn push(&mut self, row: &Row<'_>) {
        self.filler.push(row);
    }

    pub fn finish(mut self) -> (String, ArrayRef) {
        (self.name.into(), self.filler.finish())
    }
}
