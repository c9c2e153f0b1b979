//! Turning a filter into a tree of nodes, and checking its names against a store.

use std::borrow::Cow;
use std::cmp::Ordering::{Equal, Greater, Less};

use super::column_test::ColumnTest;
use super::node::{Node, RowTest, TestCost};
use crate::catalog::{Catalog, Keys, Partition};
use crate::model::condition::{Leaf, Test, Tree, mistake};
use crate::{Attribute, Condition, Dreams, Error, Filter, Result, Value};

/// How many known names are suggested for an unknown one.
const SUGGESTIONS: usize = 3;

pub(super) fn for_listing<'a>(catalog: &Catalog, filter: &'a Filter) -> Result<Node<'a>> {
    let mut nodes = nodes_of(catalog, filter)?;
    require_modalities(catalog, modalities_of(catalog, filter)?, &mut nodes);
    if filter.dreams == Dreams::Only || filter.dreams == Dreams::Without && catalog.dreams > 0 {
        nodes.push(Node::Rows(RowTest::Dreams(filter.dreams)));
    }
    Ok(all_of(nodes))
}

/// As [`for_listing`], for a search of the `searched` modalities. An index holds one modality, and
/// either facts or dreams, so those need no test.
pub(super) fn for_recall<'a>(
    catalog: &Catalog,
    filter: &'a Filter,
    searched: u64,
) -> Result<Node<'a>> {
    let mut nodes = nodes_of(catalog, filter)?;
    let modalities = searched | modalities_of(catalog, filter)?;
    if !modalities.is_power_of_two() {
        require_modalities(catalog, modalities, &mut nodes);
    }
    Ok(all_of(nodes))
}

fn modalities_of(catalog: &Catalog, filter: &Filter) -> Result<u64> {
    filter.modalities.iter().try_fold(0, |bits, name| Ok(bits | 1 << catalog.schema.number(name)?))
}

fn require_modalities(catalog: &Catalog, modalities: u64, nodes: &mut Vec<Node<'_>>) {
    let vectors = |modality, dreams| catalog.vectors[Partition::new(modality, dreams).0];
    let is_in_all =
        |modality| vectors(modality, false) + vectors(modality, true) == catalog.rows.len();
    if !catalog.schema.among(modalities).all(|(modality, _)| is_in_all(modality)) {
        nodes.push(Node::Rows(RowTest::Modalities(modalities)));
    }
}

fn nodes_of<'a>(catalog: &Catalog, filter: &'a Filter) -> Result<Vec<Node<'a>>> {
    filter.check()?;
    let Filter { since, until, near, frame, tags, conditions, modalities: _, dreams: _ } = filter;
    let mut nodes = Vec::new();
    let mut add = |attribute, test, wanted| {
        let leaf = Leaf { attribute, test, wanted, at: 0, may_be_unknown: false };
        nodes.push(node_of_leaf(catalog, Cow::Owned(leaf)));
    };
    for (time, outside) in [(since, Less), (until, Greater)] {
        if let Some(time) = time {
            add(Attribute::Time, Test::Compare(outside, time.0.into()), false);
        }
    }
    match frame.as_deref() {
        Some("") => add(Attribute::Frame, Test::IsNull, true),
        Some(frame) => add(Attribute::Frame, Test::Compare(Equal, frame.into()), true),
        None => {}
    }
    for tag in tags {
        add(Attribute::Tags, Test::Has(tag.clone()), true);
    }
    for condition in conditions {
        nodes.push(node_of_tree(catalog, condition, condition.tree())?);
    }
    if let Some(near) = near {
        let frames = catalog.vocabulary.frames();
        let is_named = frame.is_some() || conditions.iter().any(|one| names_frame(one.tree()));
        if frames.len() > 1 && !is_named {
            return Err(Error::AmbiguousFrame { frames: frames.map(String::from).collect() });
        }
        nodes.push(Node::Rows(RowTest::Near(*near)));
    }
    Ok(nodes)
}

/// Whether all memories that pass are sure to be in one frame.
fn names_frame(tree: &Tree) -> bool {
    match tree {
        Tree::All(trees) => trees.iter().any(names_frame),
        Tree::Leaf(Leaf { attribute: Attribute::Frame, test, wanted: true, .. }) => match test {
            Test::In(frames) => frames.len() == 1,
            test => matches!(test, Test::Compare(Equal, _) | Test::IsNull),
        },
        _ => false,
    }
}

fn node_of_tree<'a>(catalog: &Catalog, condition: &Condition, tree: &'a Tree) -> Result<Node<'a>> {
    let nodes = |trees: &'a [Tree]| -> Result<Vec<_>> {
        trees.iter().map(|tree| node_of_tree(catalog, condition, tree)).collect()
    };
    match tree {
        Tree::All(trees) => Ok(all_of(nodes(trees)?)),
        Tree::Any(trees) => Ok(join(nodes(trees)?, Node::Any, ColumnTest::any)),
        Tree::Leaf(leaf) => match problem_of(catalog, leaf) {
            Some(problem) => Err(mistake(condition.text(), leaf.at, problem)),
            None => Ok(node_of_leaf(catalog, Cow::Borrowed(leaf))),
        },
    }
}

/// What is wrong with a test of a field, if its name is unknown or its value is of the wrong kind.
fn problem_of(catalog: &Catalog, leaf: &Leaf) -> Option<String> {
    let Attribute::Field(name) = &leaf.attribute else { return None };
    if catalog.vocabulary.knows(name) {
        return leaf.test.mismatch(&leaf.attribute, &catalog.vocabulary.kinds(name));
    }
    unknown_name(catalog, name).filter(|_| !leaf.may_be_unknown)
}

/// The message for a name that no field has. `None` in an empty store, where any name may be right.
pub(super) fn unknown_name(catalog: &Catalog, name: &str) -> Option<String> {
    if catalog.rows.len() == 0 {
        return None;
    }
    let built_in = Attribute::BUILT_IN.iter().map(Attribute::name);
    let mut known: Vec<_> = catalog.vocabulary.names().chain(built_in).collect();
    let typed: String = name.to_lowercase().chars().take(crate::limits::NAME_BYTES_MAX).collect();
    known.sort_by_cached_key(|known| strsim::osa_distance(&typed, &known.to_lowercase()) as u64);
    Some(format!(
        "unknown name {name:?}; the nearest known ones are {}. For a field that no memory has yet, \
         write fields.{name}",
        known[..SUGGESTIONS].join(", ")
    ))
}

fn node_of_leaf<'a>(catalog: &Catalog, leaf: Cow<'a, Leaf>) -> Node<'a> {
    let values = match &leaf.test {
        Test::Compare(Equal, value) if leaf.wanted => std::slice::from_ref(value),
        Test::In(values) if leaf.wanted => values,
        _ => &[],
    };
    let mut ids = Vec::new();
    match leaf.attribute {
        // No memory has it, and a column for each such name would only take RAM.
        Attribute::Field(ref name) if !catalog.vocabulary.knows(name) => {
            let passes = leaf.test.answer(None) == Some(leaf.wanted);
            return if passes { Node::All(Vec::new()) } else { Node::Any(Vec::new()) };
        }
        Attribute::Field(_) | Attribute::Tags | Attribute::Frame | Attribute::Episode => {
            return Node::Column(ColumnTest::new(leaf));
        }
        // Only the memories that an id or a key's hash leads to need the test.
        Attribute::Id | Attribute::Key if !values.is_empty() => {
            for value in values {
                match value {
                    Value::Text(key) => {
                        ids.extend(catalog.keys.candidates(Keys::hash(key)).map(|id| id.0))
                    }
                    Value::Integer(id) => ids.push(*id as u64),
                    other => ids.extend(other.as_f64().map(|id| id as u64)),
                }
            }
        }
        _ => return Node::Rows(RowTest::Leaf(leaf)),
    }
    ids.sort_unstable();
    Node::All(vec![Node::Ids(ids), Node::Rows(RowTest::Leaf(leaf))])
}

fn all_of(nodes: Vec<Node<'_>>) -> Node<'_> {
    join(nodes, Node::All, ColumnTest::all)
}

/// Joins nodes under `and` or `or`. All column tests become one, and the cheapest nodes go first.
fn join<'a>(
    mut nodes: Vec<Node<'a>>,
    joined: fn(Vec<Node<'a>>) -> Node<'a>,
    joined_columns: fn(Vec<ColumnTest<'a>>) -> ColumnTest<'a>,
) -> Node<'a> {
    if nodes.len() == 1 {
        return nodes.remove(0);
    }
    let (mut columns, mut others) = (Vec::new(), Vec::new());
    for node in nodes {
        match node {
            Node::Column(test) => columns.push(test),
            other => others.push(other),
        }
    }
    if !columns.is_empty() {
        others.push(Node::Column(joined_columns(columns)));
    }
    if others.len() == 1 {
        return others.remove(0);
    }
    let mut ordered = Vec::with_capacity(others.len());
    for cost in [TestCost::Bitmap, TestCost::Rows, TestCost::Disk] {
        ordered.extend(others.extract_if(.., |node| node.cost() == cost));
    }
    joined(ordered)
}
