//! The column of one field, whose type follows from the values that it turns out to hold.
//!
//! - Values of one kind give a column of that type.
//! - Integers and floats give floats, if a float holds each of those integers exactly.
//! - Any other mixture gives a struct with a member for each kind, of which each row fills one.

use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Float64Builder, Int64Builder, LargeStringBuilder, ListBuilder,
};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, BooleanArray, Float64Array, NullArray, StructArray};
use arrow_schema::Field;
use dormouse::Value;

/// A builder for each kind that has been met. Each lags behind until its next value comes, so a
/// row costs nothing in the columns of the fields that it lacks.
#[derive(Default)]
pub struct FieldColumn {
    booleans: Option<BooleanBuilder>,
    integers: Option<Int64Builder>,
    floats: Option<Float64Builder>,
    texts: Option<LargeStringBuilder>,
    lists: Option<ListBuilder<LargeStringBuilder>>,
}

/// The builder, with nulls for the rows that it has missed. Arrow has no trait for `append_nulls`.
macro_rules! padded {
    ($builder:expr, $rows:expr) => {{
        let builder = $builder;
        if builder.len() < $rows {
            builder.append_nulls($rows - builder.len());
        }
        builder
    }};
}

impl FieldColumn {
    /// The rows must rise.
    pub fn set(&mut self, row: usize, value: Value) {
        let Self { booleans, integers, floats, texts, lists } = self;
        match value {
            Value::Boolean(value) => {
                padded!(booleans.get_or_insert_default(), row).append_value(value);
            }
            Value::Integer(value) => {
                padded!(integers.get_or_insert_default(), row).append_value(value);
            }
            Value::Float(value) => padded!(floats.get_or_insert_default(), row).append_value(value),
            Value::Text(value) => padded!(texts.get_or_insert_default(), row).append_value(value),
            Value::Texts(items) => {
                padded!(lists.get_or_insert_default(), row).append_value(items.iter().map(Some));
            }
        }
    }

    pub fn finish(mut self, rows: usize) -> ArrayRef {
        let mut members = Vec::new();
        macro_rules! finish {
            ($($builder:ident => $name:literal),*) => {$(
                if let Some(builder) = &mut self.$builder {
                    members.push(($name, ArrayBuilder::finish(padded!(builder, rows))));
                }
            )*};
        }
        finish!(booleans => "boolean", integers => "integer", floats => "float");
        finish!(texts => "text", lists => "texts");
        match &members[..] {
            [] => Arc::new(NullArray::new(rows)),
            [(_, only)] => only.clone(),
            [("integer", integers), ("float", floats)] => {
                as_floats(integers, floats).unwrap_or_else(|| as_struct(&members, rows))
            }
            _ => as_struct(&members, rows),
        }
    }
}

/// Returns `None` if that would round an integer.
fn as_floats(integers: &ArrayRef, floats: &ArrayRef) -> Option<ArrayRef> {
    let integers = integers.as_primitive::<Int64Type>();
    if integers.iter().flatten().any(|number| number as f64 as i128 != i128::from(number)) {
        return None;
    }
    let pairs = integers.iter().zip(floats.as_primitive::<Float64Type>());
    let merged = pairs.map(|(integer, float)| integer.map(|number| number as f64).or(float));
    Some(Arc::new(merged.collect::<Float64Array>()))
}

fn as_struct(members: &[(&str, ArrayRef)], rows: usize) -> ArrayRef {
    let has_value = |row| members.iter().any(|(_, array)| array.is_valid(row));
    let (validity, _) =
        BooleanArray::from((0..rows).map(has_value).collect::<Vec<_>>()).into_parts();
    let fields =
        members.iter().map(|(name, array)| Field::new(*name, array.data_type().clone(), true));
    let arrays = members.iter().map(|(_, array)| array.clone()).collect();
    Arc::new(StructArray::new(fields.collect(), arrays, Some(validity.into())))
}
