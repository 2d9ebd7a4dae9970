//! Copies from the device to the host.
//!
//! The driver fills ordinary memory on one thread, far below the speed of the bus. So arrays pass through a pinned
//! buffer, which all threads empty.

use std::cell::RefCell;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaSlice, CudaStream, DeviceRepr, PinnedHostSlice};
use rayon::prelude::*;

use crate::error::Result;

/// The bytes of the pinned buffer.
const PINNED: usize = 16 << 20;
/// The items that a thread copies at a time.
const RUN: usize = 1 << 15;

pub struct Download {
    stream: Arc<CudaStream>,
    pinned: RefCell<PinnedHostSlice<u64>>,
}

impl Download {
    pub fn new(stream: Arc<CudaStream>) -> Result<Self> {
        // SAFETY: the memory is uninitialised, and each copy reads only what it has written.
        let pinned = unsafe { stream.context().alloc_pinned_with_flags(PINNED / 8, 0) }?;
        Ok(Self { stream, pinned: RefCell::new(pinned) })
    }

    /// Returns the first `len` items.
    pub fn read<T: DeviceRepr + Pod + Send + Sync>(&self, from: &CudaSlice<T>, len: usize) -> Result<Vec<T>> {
        let (mut values, mut buffer) = (Vec::with_capacity(len), self.pinned.borrow_mut());
        let pinned: &mut [T] = bytemuck::cast_slice_mut(buffer.as_mut_slice()?);
        while values.len() < len {
            let count = pinned.len().min(len - values.len());
            self.stream.memcpy_dtoh(&from.slice(values.len()..values.len() + count), &mut pinned[..count])?;
            self.stream.synchronize()?;
            values.par_extend(pinned[..count].par_iter().with_min_len(RUN).copied());
        }
        Ok(values)
    }
}
