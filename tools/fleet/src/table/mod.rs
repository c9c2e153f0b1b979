//! A push as one Parquet file.
//!
//! ```text
//! PAR1 | row groups | checksum of the footer | footer | its length | PAR1
//! ```
//!
//! The footer holds the manifest, and two checksums for each row group: of the narrow columns that
//! make up the entries, and of all columns. So no byte is parsed before it has been checked.

mod columns;
mod decode;
mod encode;
mod group;
mod reader;
mod schema;
mod vectors;
mod writer;

use std::io::Write;

use dormouse::{Dreams, Filter, MemoryId, Snapshot};
pub(crate) use reader::Reader;
pub(crate) use schema::is_own_column;
pub(crate) use writer::write;

use crate::fields::{Needs, claim_among};
use crate::lineage::Lineage;
use crate::push::{Outgoing, Plan};
use crate::{Error, Result};

const MANIFEST_KEY: &str = "dormouse.manifest";
const CHECKSUMS_KEY: &str = "dormouse.checksums";

/// Writes the memories and dreams as Parquet, with the columns of a push. `progress` hears the
/// share that is done. Memories that are known to be damaged are left out.
///
/// # Errors
/// If the writer fails, or a memory turns out to be damaged. In that case start again with
/// [`Snapshot::without_damaged_memories`].
pub fn export(
    snapshot: &Snapshot,
    file: impl Write,
    progress: impl Fn(f32) + Sync + 'static,
) -> Result<()> {
    export_filtered(snapshot, &Filter::new().dreams(Dreams::With), file, progress)
}

/// As [`export`], for the memories that pass a filter.
///
/// # Errors
/// As for `export`, or if the store refuses the filter.
pub fn export_filtered(
    snapshot: &Snapshot,
    filter: &Filter,
    mut file: impl Write,
    progress: impl Fn(f32) + Sync + 'static,
) -> Result<()> {
    let mut plan = Plan::first(snapshot, &Lineage::default())?;
    let chosen = snapshot.ids(&filter.clone().into())?;
    plan.written.retain(|at| chosen.binary_search(&MemoryId(plan.entries[*at].id)).is_ok());
    plan.first_step = plan.manifest.life.steps.end;
    plan.versions.clear();
    let (needs, mut claimed) = (Needs::of(snapshot, &plan)?.keeping_integers(), Vec::new());
    let fields = needs.choose(|wanted| Ok(claim_among(&mut claimed, wanted)))?;
    needs.warn_of_missing(&fields);
    let progress = &move |_: &str, share| progress(share);
    let mut rows = Outgoing { snapshot, plan, bytes_max: 0, progress };
    let fail = |cause: std::io::Error| Error::Destination(cause.to_string());
    writer::write_rows(&mut rows, &fields, &mut |bytes| file.write_all(bytes).map_err(fail))
}
