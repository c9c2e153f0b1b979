//! A recursive descent parser. Keywords may be in any letter case.
//!
//! ```text
//! any   = all {"or" all}
//! all   = unit {"and" unit}
//! unit  = "not" unit | "(" any ")" | "true" | "false" | value operator name | name [test]
//! test  = operator value | "is" ["not"] "null" | ["not"] (list | range | "has" value | "contains" value)
//! list  = "in" ("(" [value {"," value}] ")" | parameter)
//! range = "between" value "and" value
//! name  = ["fields" "."] (word | quoted)
//! ```
//!
//! Each rule is told which answer is wanted of it, which is how `not` reaches the leaves.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::lexer::{Token, tokens};
use super::{Leaf, Parameter, Test, Tree, mistake};
use crate::{Attribute, Error, Result, Time, Value, limits};

/// A field of such a name must be written in double quotes.
const KEYWORDS: [&str; 11] =
    ["and", "or", "not", "in", "is", "null", "has", "contains", "between", "true", "false"];

/// Each operator, with the order that it tests for and the answer that passes.
const OPERATORS: [(&str, Ordering, bool); 8] = [
    ("=", Equal, true),
    ("==", Equal, true),
    ("!=", Equal, false),
    ("<>", Equal, false),
    ("<", Less, true),
    (">=", Less, false),
    (">", Greater, true),
    ("<=", Greater, false),
];

pub(super) fn parse(text: &str, parameters: &[(String, Parameter)]) -> Result<Tree> {
    limits::check("a condition's length in bytes", text.len(), limits::CONDITION_BYTES_MAX)?;
    let mut parser =
        Parser { text, parameters, tokens: tokens(text)?, next: 0, depth: 0, tests: 0, bytes: 0 };
    let tree = parser.any(true)?;
    match parser.peek() {
        Token::End => Ok(tree),
        _ => Err(parser.expected("`and`, `or` or the end")),
    }
}

struct Parser<'a> {
    text: &'a str,
    parameters: &'a [(String, Parameter)],
    tokens: Vec<(usize, Token<'a>)>,
    next: usize,
    depth: usize,
    tests: usize,
    /// The size of the parameters' values so far, each counted as often as it is used.
    bytes: usize,
}

/// Joins trees by `and` if all of them must pass, and else by `or`.
fn join(mut trees: Vec<Tree>, needs_all: bool) -> Tree {
    match trees.len() {
        1 => trees.remove(0),
        _ if needs_all => Tree::All(trees),
        _ => Tree::Any(trees),
    }
}

impl<'a> Parser<'a> {
    fn any(&mut self, wanted: bool) -> Result<Tree> {
        let mut trees = vec![self.all(wanted)?];
        while self.takes("or") {
            trees.push(self.all(wanted)?);
        }
        Ok(join(trees, !wanted))
    }

    fn all(&mut self, wanted: bool) -> Result<Tree> {
        let mut trees = vec![self.unit(wanted)?];
        while self.takes("and") {
            trees.push(self.unit(wanted)?);
        }
        Ok(join(trees, wanted))
    }

    fn unit(&mut self, mut wanted: bool) -> Result<Tree> {
        while self.takes("not") {
            wanted = !wanted;
        }
        if self.takes("(") {
            self.depth += 1;
            limits::check("a condition's nesting", self.depth, limits::CONDITION_DEPTH_MAX)?;
            let tree = self.any(wanted)?;
            self.depth -= 1;
            return self.require(")").map(|()| tree);
        }
        self.tests += 1;
        limits::check(
            "the number of a condition's tests",
            self.tests,
            limits::CONDITION_TESTS_MAX,
        )?;
        let starts_with_value = matches!(self.peek(), Token::Literal(_) | Token::Parameter(_))
            || self.is_next("true")
            || self.is_next("false");
        if !starts_with_value {
            let leaf = self.name(wanted)?;
            return self.test(leaf);
        }
        let value = self.value()?;
        match (self.operator(), value) {
            (Some((order, passes)), value) => {
                let leaf = self.name(wanted)?;
                self.comparison(leaf, order.reverse(), passes, value)
            }
            (None, Value::Boolean(answer)) => Ok(join(Vec::new(), answer == wanted)),
            (None, _) => Err(self.expected("a comparison, such as `=`")),
        }
    }

    /// Parses a name into a leaf. The caller fills in its test.
    fn name(&mut self, wanted: bool) -> Result<Leaf> {
        let at = self.at();
        let may_be_unknown =
            self.is_next("fields") && self.tokens[self.next + 1].1 == Token::Symbol(".");
        if may_be_unknown {
            self.next += 2;
        }
        let is_keyword = KEYWORDS.iter().any(|keyword| self.is_next(keyword));
        let attribute = match self.peek() {
            Token::Word(name) if !is_keyword => Attribute::new(name),
            Token::Quoted(name) => Attribute::new(name),
            _ => return Err(self.expected("a name, such as `time` or that of a field")),
        };
        self.next += 1;
        Ok(Leaf { attribute, test: Test::IsNull, wanted, at, may_be_unknown })
    }

    fn test(&mut self, mut leaf: Leaf) -> Result<Tree> {
        if let Some((order, passes)) = self.operator() {
            let value = self.value()?;
            return self.comparison(leaf, order, passes, value);
        }
        if self.takes("is") {
            leaf.wanted ^= self.takes("not");
            return self.require("null").map(|()| Tree::Leaf(leaf));
        }
        let is_negated = self.takes("not");
        leaf.wanted ^= is_negated;
        if self.takes("in") {
            self.list(leaf)
        } else if self.takes("between") {
            let low = self.value()?;
            self.require("and")?;
            let high = self.value()?;
            let from = self.comparison(leaf.clone(), Less, false, low)?;
            let needs_both = leaf.wanted;
            Ok(join(vec![from, self.comparison(leaf, Greater, false, high)?], needs_both))
        } else if self.takes("has") {
            let test = Test::Has(self.text_value()?);
            self.finish(Leaf { test, ..leaf })
        } else if self.takes("contains") {
            let test = Test::Contains(self.text_value()?);
            self.finish(Leaf { test, ..leaf })
        } else if !is_negated && self.is_at_end_of_unit() {
            self.comparison(leaf, Equal, true, Value::Boolean(true))
        } else {
            Err(self.expected("a comparison, `in`, `between`, `has`, `contains` or `is null`"))
        }
    }

    fn comparison(&self, leaf: Leaf, order: Ordering, passes: bool, value: Value) -> Result<Tree> {
        let test = Test::Compare(order, self.comparable(&leaf, value)?);
        self.finish(Leaf { test, wanted: leaf.wanted == passes, ..leaf })
    }

    fn list(&mut self, leaf: Leaf) -> Result<Tree> {
        let mut values = Vec::new();
        if let Token::Parameter(name) = *self.peek() {
            values = match self.parameter(name)? {
                Parameter::List(values) => values.clone(),
                Parameter::Value(Value::Texts(texts)) => {
                    texts.iter().map(|text| text.as_str().into()).collect()
                }
                Parameter::Value(value) => vec![value.clone()],
            };
        } else {
            self.require("(")?;
            while !self.takes(")") {
                if !values.is_empty() && !self.takes(",") {
                    return Err(self.expected("`,` or `)`"));
                }
                values.push(self.value()?);
            }
        }
        let values = values.into_iter().map(|value| self.comparable(&leaf, value));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        values.sort_unstable_by(|a, b| a.scalar().compare(b.scalar()));
        values.dedup_by(|a, b| a.scalar().compare(b.scalar()).is_eq());
        let (Some(first), Some(last)) = (values.first(), values.last()) else {
            return Ok(join(Vec::new(), !leaf.wanted));
        };
        if !first.kind().is_like(last.kind()) {
            let problem = format!("the list mixes {} with {}", first.kind(), last.kind());
            return Err(mistake(self.text, leaf.at, problem));
        }
        self.finish(Leaf { test: Test::In(values), ..leaf })
    }

    /// Turns a time into nanoseconds, and refuses what nothing can be compared with.
    fn comparable(&self, leaf: &Leaf, value: Value) -> Result<Value> {
        let refusal = |problem: String| mistake(self.text, leaf.at, problem);
        if leaf.attribute == Attribute::Time && self.is_typed_like_date(&value) {
            return Err(refusal("write a date as '2026-01-31', or Unix seconds with `.0`".into()));
        }
        let time = match (&leaf.attribute, value.as_f64(), value) {
            (_, _, Value::Texts(_)) => {
                return Err(refusal("a list cannot be compared; use `in` or `has`".into()));
            }
            (_, Some(number), _) if !number.is_finite() => {
                return Err(refusal(format!("{} is compared with {number}", leaf.attribute)));
            }
            (Attribute::Time, Some(seconds), _) => Time::from_seconds(seconds),
            (Attribute::Time, _, Value::Text(text)) => text.parse(),
            (_, _, value) => return Ok(value),
        };
        time.map(|time| Value::Integer(time.0)).map_err(|error| refusal(error.to_string()))
    }

    /// Whether a literal such as `2026` was probably meant as a date. As Unix seconds, `time >
    /// 2026` would pass every memory. A parameter is taken as it is.
    fn is_typed_like_date(&self, value: &Value) -> bool {
        let looks_like_date = match value {
            Value::Integer(number) => Time::looks_like_date(&number.to_string()),
            Value::Text(text) => Time::looks_like_date(text),
            _ => false,
        };
        looks_like_date
            && self
                .tokens
                .iter()
                .any(|(_, token)| matches!(token, Token::Literal(typed) if typed == value))
    }

    /// Checks the kind of a built-in attribute. Only a store knows the kinds of a field.
    fn finish(&self, leaf: Leaf) -> Result<Tree> {
        if !matches!(leaf.attribute, Attribute::Field(_))
            && let Some(problem) =
                leaf.test.mismatch(&leaf.attribute, leaf.attribute.kind().as_slice())
        {
            return Err(mistake(self.text, leaf.at, problem));
        }
        Ok(Tree::Leaf(leaf))
    }

    fn value(&mut self) -> Result<Value> {
        let at = self.at();
        let problem = match self.peek().clone() {
            _ if self.takes("true") => return Ok(true.into()),
            _ if self.takes("false") => return Ok(false.into()),
            Token::Literal(value) => {
                self.next += 1;
                return Ok(value);
            }
            Token::Parameter(name) => match self.parameter(name)? {
                Parameter::Value(value) => return Ok(value.clone()),
                Parameter::List(_) => format!(":{name} is a list, which only `in` takes"),
            },
            _ if self.is_next("null") => "nothing equals null; write `is null`".into(),
            Token::Word(_) | Token::Quoted(_) if !self.is_at_end_of_unit() => {
                "expected a value; a text takes single quotes, as in 'hall'".into()
            }
            _ => return Err(self.expected("a value")),
        };
        Err(mistake(self.text, at, problem))
    }

    fn text_value(&mut self) -> Result<String> {
        let at = self.at();
        match self.value()? {
            Value::Text(text) => Ok(text),
            value => Err(mistake(self.text, at, format!("expected a text, not {}", value.kind()))),
        }
    }

    /// Takes the next token, which is this parameter.
    fn parameter(&mut self, name: &str) -> Result<&'a Parameter> {
        let Some((_, parameter)) = self.parameters.iter().find(|(given, _)| given == name) else {
            return Err(mistake(self.text, self.at(), format!("no value is given for :{name}")));
        };
        self.bytes += match parameter {
            Parameter::Value(value) => value.bytes(),
            Parameter::List(values) => values.iter().map(|value| 1 + value.bytes()).sum(),
        };
        let limit = limits::CONDITION_PARAMETER_BYTES_MAX;
        limits::check("the size of a condition's parameters", self.bytes, limit)?;
        self.next += 1;
        Ok(parameter)
    }

    fn operator(&mut self) -> Option<(Ordering, bool)> {
        let (_, order, passes) = OPERATORS.into_iter().find(|(symbol, ..)| self.takes(symbol))?;
        Some((order, passes))
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next].1
    }

    fn at(&self) -> usize {
        self.tokens[self.next].0
    }

    fn is_next(&self, wanted: &str) -> bool {
        matches!(*self.peek(), Token::Word(next) | Token::Symbol(next) if next.eq_ignore_ascii_case(wanted))
    }

    fn is_at_end_of_unit(&self) -> bool {
        *self.peek() == Token::End || ["and", "or", ")"].iter().any(|next| self.is_next(next))
    }

    /// Takes the next token if it is this keyword or symbol.
    fn takes(&mut self, wanted: &str) -> bool {
        let is_next = self.is_next(wanted);
        self.next += usize::from(is_next);
        is_next
    }

    fn require(&mut self, wanted: &str) -> Result<()> {
        if self.takes(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        let end = if *self.peek() == Token::End { ", but the condition ends" } else { "" };
        mistake(self.text, self.at(), format!("expected {what}{end}"))
    }
}
