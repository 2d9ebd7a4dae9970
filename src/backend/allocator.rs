//! The program's setting of the host's allocator.

/// Makes mimalloc return freed memory to the system after 20 ms, which is long enough for a step's arrays to be
/// reused. With its default of one second, the memory that the set-up freed would still be held at the peak.
pub fn release_promptly() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 20);
}
