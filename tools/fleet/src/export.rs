//! A store's memories as one Parquet file.

use std::io::Write;

use dormouse::{Dreams, Filter, MemoryId, Snapshot};

use crate::fields::claim_among;
use crate::lineage::Lineage;
use crate::outgoing::{Outgoing, Plan};
use crate::{Error, Result, table};

/// Writes the memories and dreams as Parquet, with the columns of a push. `progress` is called with
/// the share that is done. Memories that are known to be damaged are left out.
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
    // An export has no steps and no states.
    plan.first_step = plan.manifest.info.steps.end;
    plan.versions.clear();
    let usage = plan.field_usage(snapshot)?.keeping_integers();
    let mut claimed = Vec::new();
    let fields = usage.choose(|wanted| Ok(claim_among(&mut claimed, wanted)))?;
    usage.warn_of_missing(&fields);
    let progress = &move |_: &str, share| progress(share);
    let mut rows = Outgoing { snapshot, plan, bytes_max: 0, progress };
    let fail = |cause: std::io::Error| Error::Destination(cause.to_string());
    table::write_rows(&mut rows, &fields, &mut |bytes| file.write_all(bytes).map_err(fail))
}
