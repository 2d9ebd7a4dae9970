//! NVIDIA's libraries as they are installed here. cudarc panics at the first call of a function that one lacks,
//! so every function that we call, or that cudarc calls for us, is looked for first.

use std::ffi::c_void;
use std::sync::LazyLock;

use cudarc::cusparse::sys as cusparse;
use cudarc::driver::sys as driver;
use cudarc::nvrtc::sys as nvrtc;

use super::versions::{Nvrtc, OLDEST_DRIVER, Version};
use crate::error::{Error, Result};

const DRIVER_CALLS: &str = "cuCtxGetCurrent cuCtxSetCurrent cuCtxSynchronize cuDeviceGet cuDeviceGetAttribute \
    cuDeviceGetCount cuDeviceGetDefaultMemPool cuDeviceGetName cuDeviceGetUuid_v2 \
    cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxRetain \
    cuDriverGetVersion cuEventCreate cuEventDestroy_v2 cuEventRecord cuEventSynchronize cuGetErrorString \
    cuGraphDestroy cuGraphExecDestroy cuGraphInstantiateWithFlags cuGraphLaunch cuInit cuLaunchKernel \
    cuMemAllocAsync cuMemAlloc_v2 cuMemFreeAsync cuMemFreeHost cuMemFree_v2 cuMemGetInfo_v2 cuMemHostAlloc \
    cuMemPoolGetAttribute cuMemPoolSetAttribute cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyHtoDAsync_v2 \
    cuMemsetD8Async cuModuleGetFunction cuModuleLoadData cuModuleUnload cuStreamBeginCapture_v2 cuStreamCreate \
    cuStreamDestroy_v2 cuStreamEndCapture cuStreamSynchronize cuStreamWaitEvent";
const NVRTC_CALLS: &str = "nvrtcCompileProgram nvrtcCreateProgram nvrtcDestroyProgram nvrtcGetCUBIN \
    nvrtcGetCUBINSize nvrtcGetNumSupportedArchs nvrtcGetPTX nvrtcGetPTXSize nvrtcGetProgramLog \
    nvrtcGetProgramLogSize nvrtcGetSupportedArchs nvrtcVersion";
const CUSPARSE_CALLS: &str = "cusparseCreate cusparseCreateCsr cusparseCreateDnVec cusparseDestroy \
    cusparseDestroyDnVec cusparseDestroySpMat cusparseDnVecSetValues cusparseGetProperty cusparseSetStream \
    cusparseSpMV cusparseSpMV_bufferSize";

/// The first of `calls` that the library of a module of cudarc lacks. It is an error if the library is not there.
macro_rules! first_missing {
    ($library:ident, $calls:expr) => {
        // SAFETY: this loads NVIDIA's library, whose initialisers have no conditions, and calls nothing in it.
        unsafe {
            let lacks = |name: &&str| $library::culib().get::<*const c_void>(name.as_bytes()).is_err();
            $library::is_culib_present().then(|| $calls.split(' ').find(lacks)).ok_or(())
        }
    };
}

fn require(library: &str, missing: std::result::Result<Option<&str>, ()>, remedy: &str) -> Result<()> {
    match missing {
        Ok(None) => Ok(()),
        Ok(Some(call)) => Err(Error::machine(format!("{library} is too old: it lacks `{call}`")).remedy(remedy)),
        Err(()) => Err(Error::machine(format!("{library} was not found")).remedy(remedy)),
    }
}

/// The release of CUDA that the driver is for.
pub fn driver() -> Result<Version> {
    let remedy = format!("install {}, or run with --backend cpu", OLDEST_DRIVER.driver());
    require("the NVIDIA driver (libcuda)", first_missing!(driver, DRIVER_CALLS), &remedy)?;
    let mut number = 0;
    // SAFETY: the function is there, and it writes one integer.
    unsafe { driver::cuDriverGetVersion(&mut number) }.result()?;
    match Version(number / 1000, number % 1000 / 10) {
        old if old < OLDEST_DRIVER => {
            Err(Error::machine(format!("the NVIDIA driver is for CUDA {old}, which is too old")).remedy(remedy))
        }
        version => Ok(version),
    }
}

/// Returns the installed NVRTC. The library is large, so it is loaded only at the first call.
pub fn nvrtc() -> Result<&'static Nvrtc> {
    static FOUND: LazyLock<Result<Nvrtc>> = LazyLock::new(|| {
        let remedy = "install the CUDA toolkit, 12.0 or later, and put its lib64 folder on LD_LIBRARY_PATH, \
            or use the release archive, which needs only the driver";
        require("the NVRTC library (libnvrtc)", first_missing!(nvrtc, NVRTC_CALLS), remedy)?;
        let failed = |cause| Error::machine(format!("NVRTC failed: {cause}")).remedy(remedy);
        let (mut version, mut count) = (Version(0, 0), 0);
        // SAFETY: the functions are there. Each writes single integers, or as many as NVRTC has just asked for.
        let numbers = unsafe {
            nvrtc::nvrtcVersion(&mut version.0, &mut version.1).result().map_err(failed)?;
            nvrtc::nvrtcGetNumSupportedArchs(&mut count).result().map_err(failed)?;
            let mut numbers = vec![0; count.max(0) as usize];
            nvrtc::nvrtcGetSupportedArchs(numbers.as_mut_ptr()).result().map_err(failed)?;
            numbers
        };
        Ok(Nvrtc { version, capabilities: numbers.iter().map(|number| Version(number / 10, number % 10)).collect() })
    });
    FOUND.as_ref().map_err(Error::clone)
}

#[derive(Clone, Copy)]
pub struct Cusparse {
    /// The library's version, which differs from that of the CUDA that it comes with.
    pub version: Version,
    /// Before CUDA 12.4 it cannot analyse a matrix ahead of its products, which work all the same.
    pub can_preprocess: bool,
}

pub fn cusparse() -> Result<Cusparse> {
    let remedy = "remove `solver.spmv` to use Slipline's own product";
    require("cuSPARSE (libcusparse)", first_missing!(cusparse, CUSPARSE_CALLS), remedy)?;
    let mut version = Version(0, 0);
    // SAFETY: the function is there, and each call writes one integer.
    unsafe {
        _ = cusparse::cusparseGetProperty(cusparse::libraryPropertyType::MAJOR_VERSION, &mut version.0);
        _ = cusparse::cusparseGetProperty(cusparse::libraryPropertyType::MINOR_VERSION, &mut version.1);
    }
    Ok(Cusparse { version, can_preprocess: first_missing!(cusparse, "cusparseSpMV_preprocess") == Ok(None) })
}
