//! Counting memories by the value of an attribute.

use std::collections::HashMap;

use super::listing::{attribute_of, sort};
use super::{Selection, owned};
use crate::format::codec::Encoder;
use crate::model::Scalar;
use crate::{Attribute, MemoryId, Result, Time, Value};

struct Tally {
    count: usize,
    /// So that an item which a list holds twice counts once.
    last_counted: MemoryId,
}

impl Selection<'_> {
    /// Each value with its count, the most common first, and then by rising value.
    pub fn count_by(&self, name: &str) -> Result<Vec<(Option<Value>, usize)>> {
        let attribute = attribute_of(self.catalog, name)?;
        let (mut positions, mut key) = (HashMap::<Vec<u8>, usize>::new(), Vec::new());
        // Each value is paired with the position of its group, in place of an id. That lets the
        // listing's sort be reused, which keeps the library small.
        let mut values = vec![(None, MemoryId(0))];
        let mut groups = vec![Tally { count: 0, last_counted: MemoryId(0) }];
        for (id, row) in self.rows()? {
            let mut has_value = false;
            self.scalars(id, row, &attribute, &mut |value| {
                if !encode(value, &mut key) {
                    return;
                }
                let position = positions.get(&key).copied().unwrap_or_else(|| {
                    positions.insert(key.clone(), groups.len());
                    values.push((owned(value), MemoryId(groups.len() as u64)));
                    groups.push(Tally { count: 0, last_counted: MemoryId(0) });
                    groups.len() - 1
                });
                let group = &mut groups[position];
                group.count += usize::from(group.last_counted != id);
                (group.last_counted, has_value) = (id, true);
            });
            groups[0].count += usize::from(!has_value);
        }
        self.check()?;
        sort(&mut values, false);
        let counted = |(value, position): (Option<Value>, MemoryId)| match value {
            Some(Value::Integer(time)) if attribute == Attribute::Time => {
                (Some(Time(time).to_string().into()), groups[position.0 as usize].count)
            }
            value => (value, groups[position.0 as usize].count),
        };
        let mut counts: Vec<_> =
            values.into_iter().map(counted).filter(|(_, count)| *count > 0).collect();
        counts.sort_by_cached_key(|(_, count)| !(*count as u64));
        Ok(counts)
    }
}

/// Encodes a value as the key of its group, so that 2 and 2.0 get the same key. Returns false for a
/// list as a whole, which is not counted.
fn encode(value: Scalar<'_>, key: &mut Vec<u8>) -> bool {
    // A key starts with one of these, or with 0 or 1 for a boolean.
    const INTEGER: u64 = 2;
    const FLOAT: u64 = 3;
    const TEXT: u64 = 4;
    key.clear();
    let mut out = Encoder::new(key);
    match value {
        Scalar::List => return false,
        Scalar::Boolean(value) => out.number(value.into()),
        Scalar::Integer(number) => out.number(INTEGER).number(number as u64),
        Scalar::Float(number) if value.compare(Scalar::Integer(number as i64)).is_eq() => {
            out.number(INTEGER).number(number as i64 as u64)
        }
        Scalar::Float(number) => out.number(FLOAT).floats(&[number]),
        Scalar::Text(text) | Scalar::Item(text) => out.number(TEXT).text(text),
    };
    true
}
