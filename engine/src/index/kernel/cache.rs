//! Keeping cache and page misses down: aligned arrays, huge pages and prefetching.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::{Pod, Zeroable};

use super::Line;

/// An array that starts on a pair of cache lines, which processors tend to fetch together.
pub struct Aligned<T> {
    bytes: Vec<u8>,
    used: Range<usize>,
    item: PhantomData<T>,
}

impl<T: Pod> Aligned<T> {
    /// Takes up RAM only as it is written.
    pub fn zeroed(len: usize) -> Self {
        const ALIGNMENT: usize = 128;
        let mut bytes = vec![0u8; len * size_of::<T>() + ALIGNMENT];
        ask_for_huge_pages(&mut bytes);
        let start = bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Self { bytes, used: start..start + len * size_of::<T>(), item: PhantomData }
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.used.clone()])
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes[self.used.clone()])
    }
}

/// Two cache lines, aligned.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct LinePair(pub [Line; 2]);

/// A growing array that starts on a cache line, so that no vector load straddles two.
#[derive(Clone)]
pub struct Buffer<T> {
    lines: Vec<LinePair>,
    len: usize,
    item: PhantomData<T>,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { lines: Vec::new(), len: 0, item: PhantomData }
    }
}

impl<T: Pod> Buffer<T> {
    /// Sets the length. Items past the old length hold arbitrary values.
    #[inline(always)]
    pub fn set_len(&mut self, len: usize) {
        let lines = (len * size_of::<T>()).div_ceil(size_of::<LinePair>());
        if self.lines.len() < lines {
            self.lines.resize(lines, LinePair::zeroed());
        }
        self.len = len;
    }

    pub fn extend_from_slice(&mut self, items: &[T]) {
        let start = self.len;
        self.set_len(start + items.len());
        self[start..].copy_from_slice(items);
    }

    pub fn shrink_to_fit(&mut self) {
        self.lines.shrink_to_fit();
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

/// Saves page faults while a large buffer is filled, and TLB misses while it is read.
#[cfg(target_os = "linux")]
pub fn ask_for_huge_pages(bytes: &mut [u8]) {
    // A multiple of every base page size.
    const HUGE: usize = 2 << 20;
    let skipped = bytes.as_ptr().addr().wrapping_neg() % HUGE;
    let len = bytes.len().saturating_sub(skipped) / HUGE * HUGE;
    if len > 0 {
        let start = bytes[skipped..].as_mut_ptr().cast();
        // SAFETY: the range lies in `bytes`, and this advice leaves its contents alone.
        // A kernel without huge pages refuses, which costs only speed.
        let _ = unsafe { rustix::mm::madvise(start, len, rustix::mm::Advice::LinuxHugepage) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn ask_for_huge_pages(_: &mut [u8]) {}

/// Starts to load the cache line of `items[index]`. An index out of range is harmless.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(address.cast(), _MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, whatever the address.
    unsafe {
        std::arch::asm!(
            "prfm pldl1keep, [{}]",
            in(reg) address,
            options(readonly, nostack, preserves_flags),
        );
    }
}

/// Starts to load the first lines of `items`. The processor's own prefetcher fetches the rest of a
/// longer run.
#[inline(always)]
pub fn prefetch_run<T: Pod>(items: &[T]) {
    const BYTES_MAX: usize = 1024;
    let bytes: &[u8] = bytemuck::cast_slice(items);
    for byte in (0..bytes.len().min(BYTES_MAX)).step_by(64) {
        prefetch(bytes, byte);
    }
}
