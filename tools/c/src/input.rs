//! Reading what C passes in. All that can be checked is checked before anything is read.
//!
//! What cannot be checked is the caller's promise: that a pointer is not dangling, that an array is
//! as long as it says, and that text ends.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use dormouse::{Error, Result};
use serde::de::DeserializeOwned;

/// A `const char *`. Rust cannot make one, so each has come from C under the header's rules.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: it is not null, so by the header's rules it ends with a NUL and outlives the call.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn optional(&self, name: &str) -> Result<Option<&str>> {
        let text = self.bytes().map(str::from_utf8).transpose();
        text.map_err(|error| Error::Invalid(format!("{name} is not UTF-8: {error}")))
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        required(self.optional(name)?, name)
    }

    pub fn path(&self) -> Result<&Path> {
        required(self.bytes(), "path").map(|bytes| OsStr::from_bytes(bytes).as_ref())
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_str(self.required(name)?)
            .map_err(|error| Error::Invalid(format!("{name}: {error}")))
    }

    pub fn json_or_default<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        if self.0.is_null() { Ok(T::default()) } else { self.json(name) }
    }
}

pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| Error::Invalid(format!("{name} is NULL")))
}

/// A time in seconds. One that is too long to count is for ever.
pub fn duration(seconds: f64, name: &str) -> Result<Duration> {
    if seconds.is_nan() || seconds < 0.0 {
        return Err(Error::Invalid(format!("{name} is {seconds}, but must be 0 or more seconds")));
    }
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// The array at `first`, which may have at most `length_max` items.
///
/// # Safety
/// Unless `first` is null, `length` items must lie there for as long as the result is used.
pub unsafe fn array<'a, T>(
    first: *const T,
    length: usize,
    length_max: usize,
    name: &str,
) -> Result<&'a [T]> {
    if length == 0 {
        return Ok(&[]);
    }
    check_array(first, length, length_max, name)?;
    // SAFETY: it is aligned and not null, and the caller promises the rest.
    Ok(unsafe { std::slice::from_raw_parts(first, length) })
}

/// Checks an array that is not empty, without touching it.
pub fn check_array<T>(first: *const T, length: usize, length_max: usize, name: &str) -> Result<()> {
    let problem = if first.is_null() {
        format!("is NULL, but its length is {length}")
    } else if !first.is_aligned() {
        format!("is not aligned to {} bytes", align_of::<T>())
    } else if length > length_max {
        format!("has length {length}, over the limit of {length_max}")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(format!("{name} {problem}")))
}
