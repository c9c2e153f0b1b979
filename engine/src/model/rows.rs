//! Many memories whose vectors lie in matrices.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::require;
use crate::{Error, Memory, Result, Schema};

/// Memories for [`Store::remember_rows`](crate::Store::remember_rows), one for each row of some
/// matrices. The matrices are only borrowed, which makes this the fastest way to load.
///
/// ```
/// # use dormouse::{Memory, Rows};
/// let (views, details) = ([0.6, 0.8, 1.0, 0.0], [Memory::new().tag("hall"), Memory::new()]);
/// let rows = Rows::new(2).vectors("visual", &views).details(&details);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rows<'a> {
    count: usize,
    matrices: Vec<(&'a str, &'a [f32])>,
    details: Option<&'a [Memory]>,
    stop: Option<&'a AtomicBool>,
}

static NO_DETAILS: std::sync::LazyLock<Memory> = std::sync::LazyLock::new(Memory::new);

impl<'a> Rows<'a> {
    /// `count` memories, with nothing in them yet.
    pub fn new(count: usize) -> Self {
        Self { count, matrices: Vec::new(), details: None, stop: None }
    }

    /// Gives each memory a vector in a modality. The matrix holds one row after another.
    pub fn vectors(mut self, modality: &'a str, matrix: &'a [f32]) -> Self {
        self.matrices.push((modality, matrix));
        self
    }

    /// Gives each memory its other parts, such as a key or a time.
    pub fn details(self, details: &'a [Memory]) -> Self {
        Self { details: Some(details), ..self }
    }

    /// Lets another thread abandon the write by setting this flag. Unless it is durable by then,
    /// it fails with [`Error::Interrupted`] and no row is stored.
    pub fn stop_on(self, stop: &'a AtomicBool) -> Self {
        Self { stop: Some(stop), ..self }
    }

    pub(crate) fn check_stop(&self) -> Result<()> {
        let is_stopped = self.stop.is_some_and(|stop| stop.load(Relaxed));
        if is_stopped { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Each row's details and vectors. The rows have passed [`Rows::check`].
    pub(crate) fn iter(
        &self,
    ) -> impl Iterator<Item = (&'a Memory, impl Iterator<Item = (&'a str, &'a [f32])>)> {
        (0..self.count).map(move |row| {
            let vectors = self.matrices.iter().map(move |&(modality, matrix)| {
                let width = matrix.len() / self.count;
                (modality, &matrix[row * width..][..width])
            });
            (self.details.map_or(&*NO_DETAILS, |details| &details[row]), vectors)
        })
    }

    pub(crate) fn check(&self, schema: &Schema) -> Result<()> {
        let count = self.count;
        let details = self.details.map_or(self.count, <[_]>::len);
        require!(details == count, "there are {count} rows, but details for {details}");
        for (modality, matrix) in &self.matrices {
            schema.position(modality)?;
            let values = matrix.len();
            require!(
                values.is_multiple_of(count),
                "the {values} {modality:?} values do not make {count} rows"
            );
        }
        self.iter().enumerate().try_for_each(|(row, (details, vectors))| {
            self.check_stop()?;
            let has_parts =
                if self.matrices.is_empty() { details.check_not_empty() } else { Ok(()) };
            has_parts.and_then(|()| details.check_with(vectors, schema)).map_err(
                |error| match error {
                    Error::Invalid(cause) => Error::Invalid(format!("row {row}: {cause}")),
                    error => error,
                },
            )
        })
    }
}
