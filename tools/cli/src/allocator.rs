//! The program's allocator. An import frees on one thread what other threads allocated, and the
//! system's allocator is slow at that.

use libmimalloc_sys::{mi_option_set, mi_option_t};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay` in `mimalloc.h`, whose numbers are stable. The bindings do not name it.
const PURGE_DELAY: mi_option_t = 15;

/// From now on, freed RAM goes back to the system at once. Use it where the peak matters. The
/// usual delay costs a learning robot 70 MB, although it doubles the speed of a push.
pub fn return_freed_ram() {
    set_purge_delay(0);
}

/// From now on, freed RAM is kept for a second. That is for a camera's frames, each of which would
/// otherwise get fresh pages from the system.
pub fn keep_freed_ram() {
    set_purge_delay(1000);
}

/// From now on, new RAM comes in huge pages, where the system has them. That takes a third off the
/// time to open a large store. It holds up to 40 MB more, so it is not for the commands that train
/// or serve.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the allocator has no option for this once it has started")]
pub fn use_huge_pages() {
    unsafe extern "C" {
        fn mi_arena_area(arena: std::ffi::c_int, bytes: *mut usize) -> *mut std::ffi::c_void;
    }
    let mut bytes = 0;
    // SAFETY: arena 1 is the allocator's first mapping, which lasts as long as the program. If
    // there is none, the range is empty. The advice changes no byte in it.
    unsafe {
        let start = mi_arena_area(1, &raw mut bytes);
        let _ = rustix::mm::madvise(start, bytes, rustix::mm::Advice::LinuxHugepage);
    }
}

#[cfg(not(target_os = "linux"))]
pub fn use_huge_pages() {}

#[allow(unsafe_code, reason = "the allocator has no safe way to set an option")]
fn set_purge_delay(millis: std::ffi::c_long) {
    // SAFETY: it stores one number, which the allocator reads anew at each use. Callers do so
    // before they start any thread.
    unsafe { mi_option_set(PURGE_DELAY, millis) }
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg(target_os = "linux")]
    fn the_heap_can_ask_for_huge_pages() {
        let advised =
            || std::fs::read_to_string("/proc/self/smaps").unwrap().matches(" hg").count();
        let before = advised();
        super::use_huge_pages();
        assert_eq!(
            advised() > before,
            std::fs::exists("/sys/kernel/mm/transparent_hugepage").unwrap()
        );
    }

    #[test]
    fn freed_ram_can_go_back_at_once() {
        let resident = || {
            let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
            pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap()
        };
        super::return_freed_ram();
        let before = resident();
        let block = std::hint::black_box(vec![1u8; 24 << 20]);
        let held = resident() - before;
        drop(block);
        assert!(resident() < before + held / 2);
    }
}
