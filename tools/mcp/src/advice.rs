//! Errors that tell a model how to ask again.

use dormouse::{Attribute, Filter, Snapshot};
use dormouse_ask::Census;
use serde_json::{Value, json};

use crate::Error;
use crate::limits::{first_that_fit, shortened};

/// The most bytes of an error's cause, which may quote a value of any length.
const CAUSE_BYTES_MAX: usize = 2000;
const FIELDS_BYTES_MAX: usize = 2000;

/// The error's message, and what the store has instead of what was asked for.
pub fn explain(error: &Error, snapshot: &Snapshot) -> String {
    let cause = shortened(&error.to_string(), CAUSE_BYTES_MAX);
    let Error::Store(error) = error else { return cause };
    let remedy = match error {
        dormouse::Error::Condition { .. } => conditions(snapshot),
        dormouse::Error::AmbiguousFrame { .. } => {
            "Ask again with `frame` set to one of them; \"\" stands for places without a frame."
                .into()
        }
        dormouse::Error::UnknownId(_) => {
            "It may have been forgotten. Use `recall` or `list` to find the ids that exist.".into()
        }
        dormouse::Error::Busy { .. } => "Nothing was changed. Try again in a moment.".into(),
        _ => return cause,
    };
    format!("{cause}\n{remedy}")
}

fn conditions(snapshot: &Snapshot) -> String {
    let everything = Filter::new();
    let census = Census::take(snapshot, &everything).unwrap_or_default();
    let fields = census.field_uses.iter();
    let fields = fields.map(|(name, used)| json!({ "name": name, "kinds": used.kind_names() }));
    let built_in: Vec<_> = Attribute::BUILT_IN.iter().map(Attribute::name).collect();
    format!(
        "Write `where` as in SQL, such as: room = 'hall' and confidence > 0.9 and tags has 'dock' and \
         note contains 'door'.\nThe built-in names are {}.\nThis store's fields are {}.",
        built_in.join(", "),
        Value::from(first_that_fit(fields, FIELDS_BYTES_MAX)),
    )
}
