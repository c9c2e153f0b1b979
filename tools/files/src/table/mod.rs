//! Working out what a table's columns mean, with no schema from the user.
//!
//! ```text
//! Tour of the lab                          a title, which is skipped
//! time;x;y;left;right;room                 the header
//! 31.01.2026 08:30;1,5;-2;0,25;1,75;hall
//! ```
//!
//! 1. [`Layout`] looks at the first rows. It finds the separator (`;`), the header, and the first row
//!    of data.
//! 2. [`Sample`] keeps rows from all over the file, and a `Profile` sums up each column of them.
//! 3. [`assign_roles`] gives each column its role: `time` is the time, `x` and `y` the place, `left`
//!    and `right` the vector, and `room` a tag. It also learns the locale, here a decimal comma.
//!
//! A name is only a suggestion, which the cells must confirm. Where the evidence allows two
//! readings, the import fails and says how to choose.

mod comment;
mod layout;
mod names;
mod profile;
mod roles;
mod sample;
mod times;
mod trajectory;

pub use layout::Layout;
pub use roles::assign_roles;
pub use sample::{Sample, Sampler};
pub use trajectory::Trajectory;
