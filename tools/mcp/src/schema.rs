//! A tool's arguments as JSON Schema, and in a sentence.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

/// The schema of an object with no other properties than those of `T`.
pub fn schema<T: JsonSchema>() -> Map<String, Value> {
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(simplify));
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.remove("title");
    schema.entry("properties").or_insert_with(|| Map::new().into());
    schema.insert("additionalProperties".into(), false.into());
    schema
}

/// Some models' APIs refuse a list of types, and formats such as `uint64`.
fn simplify(schema: &mut Schema) {
    schema.remove("format");
    if let Some(Value::Array(types)) = schema.get("type")
        && let [kind, null] = &types[..]
        && null == "null"
    {
        schema.insert("type".into(), kind.clone());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// Each argument's name and type.
pub fn usage(properties: &Value) -> String {
    let describe = |(name, schema): (&String, &Value)| {
        format!("{name} ({})", schema["type"].as_str().unwrap_or("any type"))
    };
    let arguments: Vec<_> = properties.as_object().into_iter().flatten().map(describe).collect();
    if arguments.is_empty() {
        return "This tool takes none.".into();
    }
    format!("The arguments are: {}.", arguments.join(", "))
}
