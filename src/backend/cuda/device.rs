//! The GPU itself: its stream, its memory and the launching of kernels.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::sys::CUmemPool_attribute as Attribute;
use cudarc::driver::{
    CudaContext, CudaFunction, CudaGraph, CudaModule, CudaSlice, CudaStream, DevicePtr, DeviceRepr, DriverError,
    PinnedHostSlice, ValidAsZeroBits, result, sys,
};
use cudarc::nvrtc::Ptx;
use rayon::prelude::*;

use super::download::Download;
use super::installed;
use super::program::Program;
use super::versions::{Gpu, Version};
use crate::error::{Error, Result};

/// The most partial sums that one kernel may leave.
pub const MAX_SUMS: usize = 1 << 14;

impl From<DriverError> for Error {
    fn from(cause: DriverError) -> Self {
        let text =
            cause.error_string().map_or_else(|_| format!("{:?}", cause.0), |text| text.to_string_lossy().into_owned());
        let remedy = match cause.0 {
            sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                "free the GPU's memory, use a coarser mesh, or run with --backend cpu"
            }
            _ => "`slipline doctor` checks the GPU; --backend cpu runs without it",
        };
        Error::machine(format!("CUDA failed: {text}")).remedy(remedy)
    }
}

/// An array on the device.
pub struct Buffer<T> {
    slice: CudaSlice<T>,
    address: u64,
    pub len: usize,
}

impl<T> Buffer<T> {
    /// The address of an item.
    pub fn at(&self, index: usize) -> u64 {
        assert!(index <= self.len);
        self.address + (index * size_of::<T>()) as u64
    }
}

/// A kernel argument, as the eight bytes that the kernel reads.
pub trait Word {
    fn word(&self) -> u64;
}

impl<T> Word for Buffer<T> {
    fn word(&self) -> u64 {
        self.address
    }
}

impl Word for u64 {
    fn word(&self) -> u64 {
        *self
    }
}

impl Word for usize {
    fn word(&self) -> u64 {
        *self as u64
    }
}

impl Word for bool {
    fn word(&self) -> u64 {
        u64::from(*self)
    }
}

impl Word for f64 {
    fn word(&self) -> u64 {
        self.to_bits()
    }
}

/// A kernel takes it as a double.
impl Word for f32 {
    fn word(&self) -> u64 {
        f64::from(*self).word()
    }
}

macro_rules! words {
    ($($argument:expr),* $(,)?) => { [$($argument.word()),*] };
}
pub(super) use words;

pub struct Module {
    module: Arc<CudaModule>,
    functions: RefCell<HashMap<&'static str, CudaFunction>>,
}

pub struct Device {
    pub stream: Arc<CudaStream>,
    pub gpu: Gpu,
    modules: RefCell<HashMap<Program, Arc<CudaModule>>>,
    download: Download,
    /// Host memory that kernels write their partial sums to.
    sums: PinnedHostSlice<f64>,
    sums_address: u64,
}

impl Device {
    /// The ranks of a machine take its GPUs in turn, and this is the `turn` of one.
    pub fn open(turn: usize) -> Result<Self> {
        let driver = installed::driver()?;
        let context =
            CudaContext::new(if turn == 0 { 0 } else { turn % CudaContext::device_count()?.max(1) as usize })?;
        // SAFETY: all work goes to one stream, but for NCCL's messages, which are ordered by events of their own.
        unsafe { context.disable_event_tracking() };
        // SAFETY: the memory is uninitialised, and only the sums that a kernel has written are read.
        let mut sums = unsafe { context.alloc_pinned_with_flags::<f64>(MAX_SUMS, sys::CU_MEMHOSTALLOC_DEVICEMAP) }?;
        let (major, minor) = context.compute_capability()?;
        let (stream, sums_address) = (context.new_stream()?, sums.as_mut_ptr()? as u64);
        let gpu = Gpu { driver, capability: Version(major, minor) };
        let mut kept = u64::MAX;
        // The pool keeps what is freed, since the driver takes milliseconds to map memory again.
        // SAFETY: the device is open, and the attribute is one 64-bit integer.
        unsafe {
            let pool = result::device::get_default_mem_pool(context.cu_device())?;
            sys::cuMemPoolSetAttribute(pool, Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut kept).cast())
                .result()?;
        }
        Ok(Self {
            download: Download::new(stream.clone())?,
            stream,
            gpu,
            modules: RefCell::default(),
            sums,
            sums_address,
        })
    }

    /// Loads the programs, and compiles side by side those that are not cached.
    pub fn modules(&self, programs: &[Program]) -> Result<Vec<Module>> {
        let (context, gpu) = (self.stream.context(), self.gpu);
        let missing: Vec<&Program> =
            programs.iter().filter(|program| !self.modules.borrow().contains_key(program)).collect();
        let load = |program: &Program| {
            Ok((program.clone(), program.load(gpu, |code| Ok(context.load_module(Ptx::from_binary(code))?))?))
        };
        let loaded: Vec<_> = missing.into_par_iter().map(load).collect::<Result<_>>()?;
        self.modules.borrow_mut().extend(loaded);
        Ok(programs
            .iter()
            .map(|program| Module { module: self.modules.borrow()[program].clone(), functions: RefCell::default() })
            .collect())
    }

    /// Returns the bytes that the driver has free, with those that the pool keeps for later arrays.
    pub fn free_memory(&self) -> Result<usize> {
        self.stream.synchronize()?;
        let kept = self.pool_bytes(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?
            - self.pool_bytes(Attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        Ok(self.stream.context().mem_get_info()?.0 + kept)
    }

    /// The most bytes that the stream's pool has held at once.
    pub fn peak_memory(&self) -> Result<f64> {
        Ok(self.pool_bytes(Attribute::CU_MEMPOOL_ATTR_USED_MEM_HIGH)? as f64)
    }

    fn pool_bytes(&self, attribute: Attribute) -> Result<usize> {
        let mut bytes = 0u64;
        // SAFETY: the device is open, and no attribute is longer than one 64-bit integer.
        unsafe {
            let pool = result::device::get_default_mem_pool(self.stream.context().cu_device())?;
            sys::cuMemPoolGetAttribute(pool, attribute, (&raw mut bytes).cast()).result()?;
        }
        Ok(bytes as usize)
    }

    pub fn zeros<T: DeviceRepr + ValidAsZeroBits>(&self, len: usize) -> Result<Buffer<T>> {
        let slice = self.stream.alloc_zeros(len.max(1))?;
        let address = slice.device_ptr(&self.stream).0;
        Ok(Buffer { slice, address, len })
    }

    pub fn buffer<T: DeviceRepr + ValidAsZeroBits>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.zeros(values.len())?;
        self.write(values, &mut buffer).map(|()| buffer)
    }

    pub fn write<T: DeviceRepr>(&self, values: &[T], buffer: &mut Buffer<T>) -> Result<()> {
        assert_eq!(values.len(), buffer.len);
        Ok(self.stream.memcpy_htod(values, &mut buffer.slice)?)
    }

    pub fn read<T: DeviceRepr + Pod + Send + Sync>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.download.read(&buffer.slice, buffer.len)
    }

    pub fn copy<T>(&self, from: &Buffer<T>, to: &mut Buffer<T>) -> Result<()> {
        Ok(self.stream.memcpy_dtod(&from.slice, &mut to.slice)?)
    }

    pub fn copy_part<T>(&self, from: &Buffer<T>, part: Range<usize>, to: &mut Buffer<T>, start: usize) -> Result<()> {
        let mut target = to.slice.slice_mut(start..start + part.len());
        Ok(self.stream.memcpy_dtod(&from.slice.slice(part), &mut target)?)
    }

    pub fn clear<T: DeviceRepr + ValidAsZeroBits>(&self, buffer: &mut Buffer<T>) -> Result<()> {
        Ok(self.stream.memset_zeros(&mut buffer.slice)?)
    }

    /// Where a kernel leaves its partial sums.
    pub fn sums_address(&self) -> u64 {
        self.sums_address
    }

    /// Waits for the partial sums, and adds each run of `parts` of them in order.
    pub fn sums(&self, count: usize, parts: usize) -> Result<Vec<f64>> {
        self.stream.synchronize()?;
        Ok(self.sums.as_slice()?[..count * parts].chunks(parts).map(|parts| parts.iter().sum()).collect())
    }

    /// Starts at least `threads` threads, in blocks of `block`. Each of `arguments` is one parameter of the
    /// kernel, and `last` holds the fields of its last parameter if that is a structure.
    pub fn launch(
        &self,
        module: &Module,
        name: &'static str,
        [threads, block]: [usize; 2],
        arguments: &[u64],
        last: &[u64],
    ) -> Result<()> {
        if threads == 0 {
            return Ok(());
        }
        let mut functions = module.functions.borrow_mut();
        if !functions.contains_key(name) {
            functions.insert(name, module.module.load_function(name)?);
        }
        let mut pointers = [std::ptr::null_mut(); 16];
        let addresses = arguments.iter().map(std::ptr::from_ref).chain([last.as_ptr()]);
        pointers.iter_mut().zip(addresses).for_each(|(pointer, address)| *pointer = address.cast_mut().cast());
        let (grid, block) = ((threads.div_ceil(block) as u32, 1, 1), (block as u32, 1, 1));
        // SAFETY: only this back end launches. Each call lists the parameters that its kernel declares, and
        // passes buffers of the lengths that it gives; freeing is ordered after the kernel on the same stream.
        unsafe {
            result::launch_kernel(functions[name].cu_function(), grid, block, 0, self.stream.cu_stream(), &mut pointers)
        }?;
        Ok(())
    }

    /// Records the launches of `work` the first time, and starts them all at once from then on.
    pub fn replay(&self, graph: &mut Option<CudaGraph>, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if graph.is_none() {
            self.stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
            let recorded = work();
            let captured =
                self.stream.end_capture(sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
            recorded?;
            *graph = captured?;
        }
        Ok(graph.as_ref().map_or(Ok(()), CudaGraph::launch)?)
    }
}
