//! The named values that a user gives a memory.

use std::cmp::Ordering;
use std::fmt;

use super::Attribute;
use crate::error::require;
use crate::{Result, limits};

/// The value of a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// True or false.
    Boolean(bool),
    /// A whole number. Conditions compare it with floats by its exact value.
    Integer(i64),
    /// A finite number.
    Float(f64),
    /// Any text.
    Text(String),
    /// A list of texts, in order.
    Texts(Vec<String>),
}

/// The kinds of [`Value`]. Two memories may give one field values of different kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "documented on Value")]
pub enum Kind {
    Boolean,
    Integer,
    Float,
    Text,
    Texts,
}

impl Kind {
    /// One word for it, such as `float`, as tables and summaries write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Text => "text",
            Self::Texts => "texts",
        }
    }

    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Boolean, Self::Integer, Self::Float, Self::Text, Self::Texts];

    /// Whether values of the two kinds can be compared.
    pub(crate) fn is_like(self, other: Self) -> bool {
        let is_number = |kind| matches!(kind, Self::Integer | Self::Float);
        self == other || is_number(self) && is_number(other)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Boolean => "a boolean",
            Self::Integer => "an integer",
            Self::Float => "a float",
            Self::Text => "a text",
            Self::Texts => "a list of texts",
        })
    }
}

impl Value {
    /// Which variant it is.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Boolean(_) => Kind::Boolean,
            Self::Integer(_) => Kind::Integer,
            Self::Float(_) => Kind::Float,
            Self::Text(_) => Kind::Text,
            Self::Texts(_) => Kind::Texts,
        }
    }

    /// The number, if it is an integer or a float.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The bytes of its texts, or of one number.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Texts(texts) => texts.iter().map(|text| text.len() + 1).sum(),
            _ => 8,
        }
    }

    #[inline]
    pub(crate) fn scalar(&self) -> Scalar<'_> {
        match self {
            Self::Boolean(value) => Scalar::Boolean(*value),
            Self::Integer(value) => Scalar::Integer(*value),
            Self::Float(value) => Scalar::Float(*value),
            Self::Text(text) => Scalar::Text(text),
            Self::Texts(_) => Scalar::List,
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(bool => Boolean, i32 => Integer, u32 => Integer, i64 => Integer, f32 => Float);
value_from!(f64 => Float, &str => Text, String => Text, Vec<String> => Texts);

impl<const N: usize> From<[&str; N]> for Value {
    fn from(texts: [&str; N]) -> Self {
        Self::Texts(texts.map(String::from).into())
    }
}

/// A value as conditions and orders see it. A list counts once as a whole, and once for each item.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scalar<'a> {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
    List,
    Item(&'a str),
}

impl Scalar<'_> {
    pub const CLASSES: usize = 5;

    /// Scalars of one class can be compared by value. Others are ordered by their classes.
    #[inline]
    pub fn class(self) -> u8 {
        match self {
            Self::Boolean(_) => 0,
            Self::Integer(_) | Self::Float(_) => 1,
            Self::Text(_) => 2,
            Self::List => 3,
            Self::Item(_) => 4,
        }
    }

    /// A total order, in which 1 equals 1.0 and 0.0 equals -0.0.
    #[inline]
    pub fn compare(self, other: Scalar<'_>) -> Ordering {
        // Adding zero turns -0.0 into 0.0.
        let floats = |a: f64, b: f64| (a + 0.0).total_cmp(&(b + 0.0));
        // A float holds 53 bits, so a tie with a large integer is settled among integers.
        let mixed = |a: i64, b: f64| floats(a as f64, b).then(i128::from(a).cmp(&(b as i128)));
        match (self, other) {
            (Self::Boolean(a), Scalar::Boolean(b)) => a.cmp(&b),
            (Self::Integer(a), Scalar::Integer(b)) => a.cmp(&b),
            (Self::Float(a), Scalar::Float(b)) => floats(a, b),
            (Self::Integer(a), Scalar::Float(b)) => mixed(a, b),
            (Self::Float(a), Scalar::Integer(b)) => mixed(b, a).reverse(),
            (Self::Text(a), Scalar::Text(b)) | (Self::Item(a), Scalar::Item(b)) => a.cmp(b),
            _ => self.class().cmp(&other.class()),
        }
    }
}

/// A memory's fields, by rising name. None has to be declared.
///
/// ```
/// # use dormouse::{Fields, Value};
/// let mut fields = Fields::default();
/// fields.insert("confidence", 0.93);
/// assert_eq!(fields.get("confidence"), Some(&Value::Float(0.93)));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(Vec<(String, Value)>);

impl Fields {
    /// The value of one field.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name).ok().map(|at| &self.0[at].1)
    }

    /// Sets a field, and returns the value that it had.
    pub fn insert(&mut self, name: impl Into<String>, value: impl Into<Value>) -> Option<Value> {
        let (name, value) = (name.into(), value.into());
        match self.position(&name) {
            Ok(at) => return Some(std::mem::replace(&mut self.0[at].1, value)),
            Err(at) => self.0.insert(at, (name, value)),
        }
        None
    }

    /// Removes a field, and returns the value that it had.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.position(name).ok().map(|at| self.0.remove(at).1)
    }

    /// By rising name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Checks that a field could have this name.
    ///
    /// # Errors
    /// If it is empty, too long, holds a control character, starts with `fields.`, or is that of a
    /// built-in [`Attribute`].
    pub fn check_name(name: &str) -> Result<()> {
        require!(!name.is_empty(), "a field needs a name");
        limits::check("a field's name length", name.len(), limits::NAME_BYTES_MAX)?;
        require!(
            !name.contains(char::is_control),
            "the field name {name:?} has a control character"
        );
        require!(
            !name.starts_with(Attribute::FIELD_PREFIX),
            "the name of a field cannot start with \"fields.\", as {name:?} does"
        );
        require!(
            Attribute::built_in(name).is_none(),
            "a field cannot be called {name:?}, because a memory has its own {name}; choose another \
             name, such as \"{name}_value\""
        );
        Ok(())
    }

    /// The bytes of the names and values.
    pub(crate) fn bytes(&self) -> usize {
        self.iter().map(|(name, value)| name.len() + value.bytes()).sum()
    }

    pub(crate) fn check(&self) -> Result<()> {
        limits::check("the number of a memory's fields", self.len(), limits::FIELDS_MAX)?;
        limits::check("the size of a memory's fields", self.bytes(), limits::FIELDS_BYTES_MAX)?;
        for (name, value) in self.iter() {
            Self::check_name(name)?;
            if let Value::Float(number) = value {
                require!(number.is_finite(), "field {name:?} is {number}, but must be finite");
            }
        }
        Ok(())
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by_key(&name, |(name, _)| name)
    }
}

impl<N: Into<String>, V: Into<Value>> FromIterator<(N, V)> for Fields {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut fields = Self::default();
        for (name, value) in pairs {
            fields.insert(name, value);
        }
        fields
    }
}

impl IntoIterator for Fields {
    type Item = (String, Value);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
