//! Conditions: one language for every interface, which reads as SQL's `WHERE` does.
//!
//! As in SQL, a test of a missing value is neither true nor false. A memory without a room meets
//! neither `room = 'hall'` nor `not room = 'hall'`. So the parser pushes each `not` down to the
//! tests, by De Morgan's laws, and a test says which answer it wants:
//!
//! ```text
//! not (room = 'hall' or count > 2)    All[room = 'hall' is false, count > 2 is false]
//! ```
//!
//! What is left is only `and` and `or` over sets of memories, which [`crate::select`] works out.

mod lexer;
mod parser;

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::Scalar;
use crate::{Attribute, Error, Kind, Result, Value};

/// A condition on memories. It is checked for its form when it is parsed, and for its names when a
/// store uses it. A clone is cheap.
///
/// ```
/// # use dormouse::Condition;
/// let sure: Condition = "confidence > 0.9 and not pinned".parse()?;
/// // A program passes values apart from the text, so that no value can change its meaning.
/// let here = Condition::new("room = :room", [("room", "kitchen")])?;
/// # Ok::<(), dormouse::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Condition(Arc<Parsed>);

#[derive(Debug, PartialEq)]
struct Parsed {
    text: String,
    parameters: Vec<(String, Parameter)>,
    tree: Tree,
}

/// What stands for `:name` in a condition.
#[derive(Clone, Debug, PartialEq)]
pub enum Parameter {
    /// One value. A list of texts also serves `in`.
    Value(Value),
    /// The values for `name in :list`.
    List(Vec<Value>),
}

impl<T: Into<Value>> From<T> for Parameter {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

impl Condition {
    /// Parses a condition, with the values of its parameters.
    ///
    /// # Errors
    /// [`Error::Condition`], which shows where the mistake is, or [`Error::TooLarge`].
    pub fn new<N: Into<String>, P: Into<Parameter>>(
        text: &str,
        parameters: impl IntoIterator<Item = (N, P)>,
    ) -> Result<Self> {
        let pairs = parameters.into_iter().map(|(name, value)| (name.into(), value.into()));
        let parameters: Vec<_> = pairs.collect();
        let tree = parser::parse(text, &parameters)?;
        Ok(Self(Arc::new(Parsed { text: text.into(), parameters, tree })))
    }

    /// The text that it was parsed from.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The parameters that it was given.
    pub fn parameters(&self) -> &[(String, Parameter)] {
        &self.0.parameters
    }

    /// Roughly the RAM that it takes. The tree holds a second copy of each value.
    pub(crate) fn bytes(&self) -> usize {
        let values = self.parameters().iter().flat_map(|(_, parameter)| match parameter {
            Parameter::Value(value) => std::slice::from_ref(value),
            Parameter::List(values) => values,
        });
        let value_bytes: usize = values.map(|value| size_of::<Value>() + value.bytes()).sum();
        2 * (self.text().len() + value_bytes)
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.0.tree
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new::<String, Parameter>(text, [])
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.text())
    }
}

/// An empty `All` is true, and an empty `Any` is false.
#[derive(Debug, PartialEq)]
pub(crate) enum Tree {
    All(Vec<Tree>),
    Any(Vec<Tree>),
    Leaf(Leaf),
}

/// Passes the memories for which the test gives the wanted answer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Leaf {
    pub attribute: Attribute,
    pub test: Test,
    pub wanted: bool,
    /// The byte of the text at which the name starts.
    pub at: usize,
    /// Whether it is written as `fields.NAME`, which says that the store need not have such a field
    /// yet.
    pub may_be_unknown: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    /// Whether the attribute compares with the value in this way. `<=` is `>` with false wanted,
    /// and likewise `>=` and `!=`.
    Compare(Ordering, Value),
    /// The values are sorted, and can be compared with each other. There is at least one.
    In(Vec<Value>),
    Has(String),
    Contains(String),
    IsNull,
}

impl Test {
    /// The kind of value that it can test, unless any will do.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Compare(_, value) => Some(value.kind()),
            Self::In(values) => Some(values[0].kind()),
            Self::Has(_) => Some(Kind::Texts),
            Self::Contains(_) => Some(Kind::Text),
            Self::IsNull => None,
        }
    }

    /// The answer for one value, or `None` if the value is missing or of another kind. `has` is
    /// answered from a block's column alone, since lists are never tested one by one.
    pub fn answer(&self, value: Option<Scalar<'_>>) -> Option<bool> {
        let like = |other: &Value| value.filter(|value| value.class() == other.scalar().class());
        match (self, value) {
            (Self::IsNull, _) => Some(value.is_none()),
            (Self::Compare(order, other), _) => {
                Some(like(other)?.compare(other.scalar()) == *order)
            }
            (Self::In(values), _) => {
                let value = like(&values[0])?;
                Some(values.binary_search_by(|other| other.scalar().compare(value)).is_ok())
            }
            (Self::Contains(part), Some(Scalar::Text(text))) => Some(text.contains(part)),
            (Self::Contains(_) | Self::Has(_), _) => None,
        }
    }

    /// Why it cannot test an attribute whose values have these kinds, if it cannot.
    pub fn mismatch(&self, attribute: &Attribute, kinds: &[Kind]) -> Option<String> {
        let wanted =
            self.kind().filter(|wanted| !kinds.iter().any(|kind| kind.is_like(*wanted)))?;
        Some(match (kinds.first(), self) {
            (None, _) => format!("the {attribute} can only be tested by `is null`"),
            (Some(Kind::Texts), _) => {
                format!("{attribute} is a list of texts; test it as in `{attribute} has 'cup'`")
            }
            (Some(kind), Self::Has(_)) => format!("{attribute} is {kind}, but `has` tests a list"),
            (Some(kind), Self::Contains(_)) => {
                format!("{attribute} is {kind}, but `contains` tests a text")
            }
            (Some(kind), _) => format!("{attribute} is {kind}, but is compared with {wanted}"),
        })
    }
}

/// An error that points at byte `at` of a condition's text.
pub(crate) fn mistake(text: &str, at: usize, problem: String) -> Error {
    /// This many characters are shown on each side of the mistake.
    const CONTEXT: usize = 40;
    let shown = |letter: char| if letter.is_control() { ' ' } else { letter };
    let before = text[..at].chars().count();
    let skipped = before.saturating_sub(CONTEXT);
    let line: String = text.chars().skip(skipped).take(2 * CONTEXT).map(shown).collect();
    let excerpt = format!("  {line}\n  {}^", " ".repeat(before - skipped));
    Error::Condition { position: before + 1, problem, excerpt }
}
