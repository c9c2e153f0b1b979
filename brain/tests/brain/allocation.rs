//! The control loop must not allocate.

#![allow(unsafe_code, reason = "a counting allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use dormouse_brain::network::{Shape, Thinker, Weights};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes straight to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn thinking_allocates_nothing() {
    let shape = Shape { inputs: 7, hidden: 50, layers: 2, outputs: 5 };
    let mut thinker = Thinker::new(&Weights::random(shape, 10, 1));
    let before = ALLOCATIONS.get();
    assert!(before > 0);
    for _ in 0..10 {
        thinker.think(&[0.5; 7]);
        thinker.prepare();
        thinker.reset();
    }
    assert_eq!(ALLOCATIONS.get(), before);
}
