//! The life of an index: when a table is built, how it comes into use, and when it is dropped.
//! [`crate::index`] knows how to search vectors. This module decides which vectors it holds.
//!
//! The facts of a modality are one [`Partition`](crate::catalog::Partition), and its dreams are
//! another. Each partition has up to two immutable tables on disk, called tiers. Its other vectors
//! are *unindexed*: they are searched from RAM, and must be read from their records at each
//! opening. A memory belongs to a tier by the commit that last wrote its vectors:
//!
//! ```text
//! commit   1 .............. 900 | 901 ......... 970 | 971 ... now
//!          main table           | recent table      | unindexed
//!          after 0, built at 900| after 900, at 970 |
//! ```
//!
//! Say that a memory of commit 12 gets a new vector in commit 980. Its row in the main table is
//! dead from then on, and the new vector is unindexed. No file has to change for that.
//!
//! # Invariants
//!
//! - The log never names a table. A table that is stale, missing, damaged or of an older layout
//!   costs speed and never an answer: whatever it does not supply is read from the originals.
//! - An index in RAM has exactly one live row for each sound vector of its partition.
//! - A recent table is used only with the main table that it was built after.
//!
//! # What happens when
//!
//! | Event | What happens | Where |
//! | --- | --- | --- |
//! | The store opens | Tables are loaded, and all other vectors are read. | [`indexes`], [`table_file`], [`preload`] |
//! | A commit, or a reader's refresh | New vectors become unindexed, and old rows die. | [`indexes`] |
//! | Many are unindexed, or it is night | One tier is due for a build. | [`schedule`] |
//! | A build | It reads one commit's vectors, and holds up no other commit. | [`indexer`] |
//! | The build is done | The table replaces its tier, and the tiers above it go. | [`install`] |
//! | Disk space is short | Table files go before any memory does. | [`table_space`] |

mod indexer;
mod indexes;
mod install;
mod lease;
mod preload;
mod schedule;
mod table_file;
pub(crate) mod table_space;

pub(crate) use indexer::{BuildOptions, Indexer};
pub(crate) use indexes::Indexes;
pub(crate) use install::TierChange;
pub(crate) use lease::Lease;
pub(crate) use preload::Preloaded;
pub(crate) use schedule::BuildTrigger;
pub(crate) use table_file::TableFiles;

/// The main table and the recent one.
const TIERS: usize = 2;
