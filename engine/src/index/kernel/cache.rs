//! Keeping cache and page misses down: aligned arrays, huge pages and prefetching.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;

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
        #[cfg(target_os = "linux")]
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

/// Saves page faults while a graph is read, and TLB misses while it is walked.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(bytes: &mut [u8]) {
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
