//! Handing results to C.

use std::alloc::{Layout, handle_alloc_error};
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use dormouse::{Error, MemoryId, Result};
use serde::Serialize;

use crate::input::required;

/// Frees text or an array that a function has returned.
///
/// # Safety
/// Nothing may use it afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dormouse_free(pointer: *mut c_void) {
    // SAFETY: it is null, or `copy` has got it from `malloc`.
    unsafe { libc::free(pointer) }
}

/// Clears an output that the caller must give. Take each before the work, so that a write is never
/// made and then reported as failed.
pub fn output<'a, T: Default>(
    pointer: Option<&'a mut MaybeUninit<T>>,
    name: &str,
) -> Result<&'a mut T> {
    Ok(required(pointer, name)?.write(T::default()))
}

/// Fills an output that the caller may leave out.
pub fn set<T>(pointer: Option<&mut MaybeUninit<T>>, value: T) {
    if let Some(pointer) = pointer {
        pointer.write(value);
    }
}

pub fn handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// A copy for `dormouse_free`, and its length. It is not null, even if it is empty.
pub fn copy<T: Copy>(items: &[T]) -> (*mut T, usize) {
    const { assert!(align_of::<T>() <= align_of::<libc::max_align_t>()) };
    // SAFETY: `malloc` takes any size.
    let first = unsafe { libc::malloc(size_of_val(items).max(1)) }.cast::<T>();
    if first.is_null() {
        handle_alloc_error(Layout::for_value(items));
    }
    // SAFETY: the block is new, aligned for `T`, and as large as `items`.
    unsafe { first.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
    (first, items.len())
}

/// As [`copy`], with null for none.
pub fn copy_if_any<T: Copy>(items: Option<Vec<T>>) -> (*mut T, usize) {
    items.map(|items| copy(&items)).unwrap_or_default()
}

pub fn copy_ids(ids: &[MemoryId]) -> (*mut u64, usize) {
    // A `MemoryId` is laid out as its number.
    let (first, count) = copy(ids);
    (first.cast(), count)
}

pub fn to_json(value: &impl Serialize) -> Result<*mut c_char> {
    let mut text = serde_json::to_vec(value).map_err(|error| Error::Invalid(error.to_string()))?;
    text.push(0);
    Ok(copy(&text).0.cast())
}
