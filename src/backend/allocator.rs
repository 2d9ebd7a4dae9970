//! The host's allocator, as the program sets it.
#![allow(unsafe_code)]

use libmimalloc_sys::{mi_option_set_default, mi_option_t};

/// mimalloc's `mi_option_purge_delay`, for which the bindings have no name.
const PURGE_DELAY: mi_option_t = 15;

/// Gives freed memory back after 20 ms. That is long enough for a step's arrays to be used again.
/// With mimalloc's own second, what the set-up freed would still be held at the peak.
pub fn release_promptly() {
    // SAFETY: this stores one integer, and the program calls it before it starts any thread.
    unsafe { mi_option_set_default(PURGE_DELAY, 20) }
}
