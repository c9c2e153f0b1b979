//! Listing the first memories in some order.
//!
//! Pages are visited from the end that usually wins, such as the last page for the newest memories.
//! Once enough memories are found, the worst of them is the *bar*, and a page or block whose bounds
//! cannot beat it is skipped. So "the newest ten" looks at a few pages, and at one range of times
//! for each block.

use std::cmp::Ordering;

use super::{Selection, owned, plan};
use crate::bits::Ones;
use crate::catalog::{BRANCH_IDS, Catalog, PAGE_IDS, Row, RowPage, Zone};
use crate::error::require;
use crate::model::Scalar;
use crate::{Attribute, Error, Kind, Listing, MemoryId, Place, Result, Time, Value};

enum Order {
    Attribute(Attribute),
    Distance(Place),
}

struct TopK<'a> {
    selection: &'a Selection<'a>,
    order: Order,
    descending: bool,
    wanted: usize,
    found: Vec<(Option<Value>, MemoryId)>,
    /// Whether the first `wanted` of `found` are in order, so that the last of them is the bar.
    has_bar: bool,
}

impl Selection<'_> {
    /// The part of the selection that a listing asks for, in its order.
    pub fn ordered(&self, listing: &Listing) -> Result<Vec<MemoryId>> {
        if listing.order.is_none() && listing.limit.is_none() && !listing.descending {
            let mut ids = self.ids()?;
            ids.drain(..listing.offset.min(ids.len()));
            return Ok(ids);
        }
        let wanted = listing.limit.map_or(usize::MAX, |limit| limit.saturating_add(listing.offset));
        let order = order_of(self.catalog, listing)?;
        let descending = listing.descending;
        let mut top =
            TopK { selection: self, order, descending, wanted, found: Vec::new(), has_bar: false };
        if wanted > 0 {
            top.run();
        }
        self.check()?;
        Ok(top.found.iter().skip(listing.offset).map(|(_, id)| *id).collect())
    }
}

/// The attribute of a name that stands alone, outside a condition.
pub(super) fn attribute_of(catalog: &Catalog, name: &str) -> Result<Attribute> {
    let attribute = Attribute::new(name);
    if matches!(attribute, Attribute::Field(_))
        && !name.starts_with(Attribute::FIELD_PREFIX)
        && !catalog.vocabulary.knows(name)
        && let Some(problem) = plan::unknown_name(catalog, name)
    {
        return Err(Error::Invalid(problem));
    }
    let is_pose = matches!(attribute, Attribute::Place | Attribute::Orientation);
    require!(!is_pose, "memories cannot be ordered or counted by their {attribute}");
    Ok(attribute)
}

fn order_of(catalog: &Catalog, listing: &Listing) -> Result<Order> {
    let name = listing.order.as_deref().unwrap_or("id");
    if name.eq_ignore_ascii_case("distance") {
        if let Some(near) = listing.filter.near {
            return Ok(Order::Distance(near.place));
        }
        require!(catalog.vocabulary.knows(name), "an order by distance needs a place to be near");
    }
    let attribute = attribute_of(catalog, name)?;
    let is_list =
        attribute == Attribute::Tags || catalog.vocabulary.kinds(attribute.name()) == [Kind::Texts];
    require!(!is_list, "memories cannot be ordered by {attribute}, which is a list");
    Ok(Order::Attribute(attribute))
}

/// Missing values come last in either direction.
pub(super) fn compare(
    a: &(Option<Value>, MemoryId),
    b: &(Option<Value>, MemoryId),
    descending: bool,
) -> Ordering {
    let by_value = match (&a.0, &b.0) {
        (Some(a), Some(b)) => a.scalar().compare(b.scalar()),
        (None, None) => Ordering::Equal,
        (a, b) => return a.is_none().cmp(&b.is_none()),
    };
    let order = by_value.then(a.1.cmp(&b.1));
    if descending { order.reverse() } else { order }
}

pub(super) fn sort(found: &mut [(Option<Value>, MemoryId)], descending: bool) {
    found.sort_unstable_by(|a, b| compare(a, b, descending));
}

/// The items from the front, or from the back.
fn directed<T>(
    mut items: impl DoubleEndedIterator<Item = T>,
    is_backwards: bool,
) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || if is_backwards { items.next_back() } else { items.next() })
}

impl TopK<'_> {
    fn run(&mut self) {
        let selection = self.selection;
        let catalog = self.selection.catalog;
        let descending = self.descending;
        for blocks in directed(catalog.blocks.pages(), descending) {
            for (number, block) in directed(blocks.iter(), descending) {
                if self.cannot_win(self.best_in_range(block.time, number * BRANCH_IDS)) {
                    continue;
                }
                for page in
                    directed(Ones(selection.root.bound(selection, number).pages), descending)
                {
                    let page = catalog.rows.page(number * BRANCH_IDS + page * PAGE_IDS);
                    if let Some(page) = page
                        .filter(|page| !self.cannot_win(self.best_in_page(&page.zone, page.first)))
                    {
                        self.visit(page);
                    }
                }
            }
        }
        self.keep_best();
    }

    fn visit(&mut self, page: &RowPage) {
        for lane in directed(Ones(self.selection.passing(page.first)), self.descending) {
            let id = MemoryId(page.first + lane);
            let found = (page.get(id.0).and_then(|row| self.value(id, row)), id);
            if self.bar().is_none_or(|bar| compare(&found, bar, self.descending).is_lt()) {
                self.found.push(found);
            }
            // Once there is a bar, sort only each time that the list has doubled.
            let counted = if self.has_bar { self.found.len() / 2 } else { self.found.len() };
            if counted >= self.wanted {
                self.keep_best();
                self.has_bar = true;
            }
        }
    }

    fn keep_best(&mut self) {
        sort(&mut self.found, self.descending);
        self.found.truncate(self.wanted);
    }

    #[inline]
    fn bar(&self) -> Option<&(Option<Value>, MemoryId)> {
        self.has_bar.then(|| &self.found[self.wanted - 1])
    }

    /// Whether a page or block whose best value is `best` can be skipped. A tie loses, because ties
    /// go by id and the winning ids are visited first.
    #[inline]
    fn cannot_win(&self, best: Option<Scalar<'_>>) -> bool {
        let (Some(best), Some((Some(bar), _))) = (best, self.bar()) else { return false };
        let order = best.compare(bar.scalar());
        if self.descending { order.is_le() } else { order.is_ge() }
    }

    fn value(&self, id: MemoryId, row: &Row) -> Option<Value> {
        match &self.order {
            Order::Distance(from) => Some(self.selection.catalog.place(id)?.distance(*from).into()),
            Order::Attribute(attribute) => {
                // A list comes first as a whole, which gives `None`, so it sorts as a missing
                // value.
                let mut first = None;
                self.selection.scalars(id, row, attribute, &mut |value| {
                    first.get_or_insert_with(|| owned(value));
                });
                first.flatten()
            }
        }
    }

    /// The best value that any memory of a page can have, if its zone tells.
    fn best_in_page(&self, zone: &Zone, first: u64) -> Option<Scalar<'static>> {
        match (&self.order, self.descending) {
            (Order::Distance(from), false) => Some(Scalar::Float(zone.distance_min(*from))),
            (Order::Attribute(Attribute::Score), true) => {
                Some(Scalar::Float(zone.score_max.value()))
            }
            _ => self.best_in_range(zone.time, first),
        }
    }

    /// The same from the times of a page or block that starts at id `first`. For an order by id,
    /// `first` is enough, since all of the page or block lies on one side of the bar.
    fn best_in_range(
        &self,
        (earliest, latest): (Time, Time),
        first: u64,
    ) -> Option<Scalar<'static>> {
        match self.order {
            Order::Attribute(Attribute::Time) => {
                Some(Scalar::Integer(if self.descending { latest.0 } else { earliest.0 }))
            }
            Order::Attribute(Attribute::Id) => Some(Scalar::Integer(first as i64)),
            _ => None,
        }
    }
}
