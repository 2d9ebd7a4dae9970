//! The calls into NCCL, whose library is loaded at run time.

use std::ffi::{CStr, OsString, c_char, c_int, c_void};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::CUstream;
use libloading::Library;

use crate::error::{Error, Result};
use crate::ranks::Ranks;

/// This names the library, or is `none`.
const CHOICE: &str = "SLIPLINE_NCCL";
/// The values of `ncclUint8`, `ncclFloat64` and `ncclSum`.
const BYTE: c_int = 1;
const DOUBLE: c_int = 8;
const SUM: c_int = 0;

type Comm = *mut c_void;
type Message = unsafe extern "C" fn(u64, usize, c_int, c_int, Comm, CUstream) -> c_int;

#[repr(C)]
struct UniqueId([u8; 128]);

struct Calls {
    version: unsafe extern "C" fn(*mut c_int) -> c_int,
    error: unsafe extern "C" fn(c_int) -> *const c_char,
    unique_id: unsafe extern "C" fn(*mut UniqueId) -> c_int,
    init: unsafe extern "C" fn(*mut Comm, c_int, UniqueId, c_int) -> c_int,
    abort: unsafe extern "C" fn(Comm) -> c_int,
    group_start: unsafe extern "C" fn() -> c_int,
    group_end: unsafe extern "C" fn() -> c_int,
    send: Message,
    receive: Message,
    reduce: unsafe extern "C" fn(u64, u64, usize, c_int, c_int, Comm, CUstream) -> c_int,
    _library: Library,
}

fn calls() -> Result<&'static Calls> {
    // SAFETY: NCCL's initialisers have no conditions, these are the signatures of `nccl.h`, and the library stays loaded.
    let load = |name: &OsString| unsafe {
        let library = Library::new(name)?;
        Ok::<_, libloading::Error>(Calls {
            version: *library.get("ncclGetVersion")?,
            error: *library.get("ncclGetErrorString")?,
            unique_id: *library.get("ncclGetUniqueId")?,
            init: *library.get("ncclCommInitRank")?,
            abort: *library.get("ncclCommAbort")?,
            group_start: *library.get("ncclGroupStart")?,
            group_end: *library.get("ncclGroupEnd")?,
            send: *library.get("ncclSend")?,
            receive: *library.get("ncclRecv")?,
            reduce: *library.get("ncclAllReduce")?,
            _library: library,
        })
    };
    static FOUND: std::sync::OnceLock<Result<Calls>> = std::sync::OnceLock::new();
    let find = || {
        let name = std::env::var_os(CHOICE).unwrap_or_else(|| "libnccl.so.2".into());
        if name == "none" {
            return Err(Error::machine(format!("{CHOICE} is `none`")));
        }
        load(&name).map_err(|_| Error::machine(format!("{} was not found, or is older than NCCL 2.7", name.display())))
    };
    FOUND.get_or_init(find).as_ref().map_err(Error::clone)
}

/// Returns the version of the library.
pub fn version() -> Result<String> {
    let (calls, mut code) = (calls()?, 0);
    // SAFETY: the call writes one integer.
    calls.check(unsafe { (calls.version)(&mut code) })?;
    let major = if code < 10_000 { 1000 } else { 10_000 };
    Ok(format!("{}.{}.{}", code / major, code % major / 100, code % 100))
}

impl Calls {
    fn check(&self, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: NCCL has a static text for any code.
        let text = unsafe { CStr::from_ptr((self.error)(code)) }.to_string_lossy();
        Err(Error::machine(format!("NCCL failed: {text}"))
            .remedy(format!("NCCL_DEBUG=WARN shows why; {CHOICE}=none sends everything through MPI")))
    }
}

/// A message: the other rank, its address on the device, and its bytes.
pub type Span = (usize, u64, usize);

pub struct Nccl {
    calls: &'static Calls,
    comm: Comm,
}

// SAFETY: a communicator may be used from any thread, one at a time, and this type is not `Sync`.
unsafe impl Send for Nccl {}

impl Nccl {
    /// Joins the GPUs that are current on the ranks' threads. It is collective.
    pub fn new(ranks: Ranks) -> Result<Self> {
        let (calls, mut id, mut comm) = (calls()?, UniqueId([0; 128]), std::ptr::null_mut());
        if ranks.is_root() {
            // SAFETY: the call writes one id.
            calls.check(unsafe { (calls.unique_id)(&mut id) })?;
        }
        id.0 = ranks.concat(vec![id.0])[0];
        // SAFETY: the call writes one handle, and every rank makes it with the root's id.
        calls.check(unsafe { (calls.init)(&mut comm, ranks.size() as c_int, id, ranks.rank() as c_int) })?;
        Ok(Self { calls, comm })
    }

    /// Starts these messages on a stream.
    ///
    /// # Safety
    /// Each span must lie in a buffer that lives until the stream has passed this point.
    pub unsafe fn transfer(&self, stream: &CudaStream, sends: &[Span], receives: &[Span]) -> Result<()> {
        let calls = self.calls;
        let spans =
            sends.iter().map(|span| (calls.send, span)).chain(receives.iter().map(|span| (calls.receive, span)));
        // SAFETY: the communicator is live, and the caller answers for the spans.
        unsafe {
            calls.check((calls.group_start)())?;
            for (call, &(rank, address, bytes)) in spans.filter(|(_, span)| span.2 > 0) {
                calls.check(call(address, bytes, BYTE, rank as c_int, self.comm, stream.cu_stream()))?;
            }
            calls.check((calls.group_end)())
        }
    }

    /// Starts to replace `count` doubles by their sums over the ranks.
    ///
    /// # Safety
    /// The doubles at `address` must lie on this device, and stay allocated until the stream has done the work.
    pub unsafe fn sum(&self, stream: &CudaStream, address: u64, count: usize) -> Result<()> {
        // SAFETY: the communicator is live, and the caller answers for the numbers.
        self.calls
            .check(unsafe { (self.calls.reduce)(address, address, count, DOUBLE, SUM, self.comm, stream.cu_stream()) })
    }
}

impl Drop for Nccl {
    /// An orderly end would wait for the other ranks, which may never come.
    fn drop(&mut self) {
        // SAFETY: the communicator is live, and is not used again.
        unsafe { (self.calls.abort)(self.comm) };
    }
}
