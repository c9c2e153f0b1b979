//! Pushing to a folder, and pulling from it. The tests in `../servers` add S3 and PostgreSQL.

mod copies;
mod damaged_destination;
mod damaged_store;
mod ledger;
mod merging;
mod privacy;
mod pulling;
mod pushing;
mod released;
mod support;
mod updating;
