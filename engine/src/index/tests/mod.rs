//! The index against brute force.

mod edges;
mod file;
mod recall;
mod tree;
mod world;
