//! The calls into MPI, whose library is loaded at run time.
//!
//! MPICH's family has handles of 32 bits and Open MPI has pointers. On a little-endian 64-bit machine a word passes for
//! either. MPI itself ends the job if a call fails, so no code is checked.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

type Handle = usize;
type In = *const c_void;
type Out = *mut c_void;

/// The level of `MPI_THREAD_SERIALIZED`: any thread may call, one at a time.
const SERIALIZED: c_int = 2;
/// Counts have 32 bits, so a longer message goes in pieces of this many bytes.
const PIECE: usize = 1 << 30;
/// A rank that waits tests for this long, and then naps as long as the system's shortest sleep.
const ALERT: Duration = Duration::from_micros(100);

macro_rules! calls {
    ($($field:ident = $name:literal($($argument:ty),*);)*) => {
        struct Calls {
            $($field: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl Calls {
            fn find(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the signatures of the MPI standard, and the library is never unloaded.
                unsafe { Ok(Self { $($field: *library.get($name)?,)* }) }
            }
        }
    };
}

calls! {
    version = "MPI_Get_library_version"(*mut c_char, *mut c_int);
    init = "MPI_Init_thread"(Out, Out, c_int, *mut c_int);
    finalize = "MPI_Finalize"();
    abort = "MPI_Abort"(Handle, c_int);
    rank = "MPI_Comm_rank"(Handle, *mut c_int);
    size = "MPI_Comm_size"(Handle, *mut c_int);
    test = "MPI_Test"(*mut Handle, *mut c_int, Out);
    send = "MPI_Isend"(In, c_int, Handle, c_int, c_int, Handle, *mut Handle);
    receive = "MPI_Irecv"(Out, c_int, Handle, c_int, c_int, Handle, *mut Handle);
    reduce = "MPI_Iallreduce"(In, Out, c_int, Handle, Handle, Handle, *mut Handle);
    gather = "MPI_Iallgatherv"(In, c_int, Handle, Out, *const c_int, *const c_int, Handle, Handle, *mut Handle);
    to_all = "MPI_Ialltoall"(In, c_int, Handle, Out, c_int, Handle, Handle, *mut Handle);
}

pub struct Mpi {
    /// The lock keeps the calls one at a time.
    calls: Mutex<Calls>,
    world: Handle,
    byte: Handle,
    double: Handle,
    add: Handle,
}

impl Mpi {
    pub fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: an MPI library's initialisers have no conditions. Open MPI's plug-ins need its symbols to be global.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }?;
        // SAFETY: only the address of each symbol is taken.
        let address = |name: &str| unsafe { library.get::<In>(name) }.map(|symbol| *symbol as Handle);
        let [world, byte, double, add] = match address("ompi_mpi_comm_world") {
            Ok(world) => [world, address("ompi_mpi_byte")?, address("ompi_mpi_double")?, address("ompi_mpi_op_sum")?],
            Err(_) => address("MPIR_Dup_fn").map(|_| [0x4400_0000, 0x4c00_010d, 0x4c00_080b, 0x5800_0003])?,
        };
        let calls = Calls::find(&library)?.into();
        std::mem::forget(library);
        Ok(Self { calls, world, byte, double, add })
    }

    fn calls(&self) -> std::sync::MutexGuard<'_, Calls> {
        self.calls.lock().expect("no call of MPI panics")
    }

    /// Returns the library's name and version, in its own words.
    pub fn version(&self) -> String {
        let (mut text, mut length) = ([0u8; 1 << 14], 0);
        // SAFETY: the call is allowed before `init`, and neither family writes more than 8,192 bytes.
        unsafe { (self.calls().version)(text.as_mut_ptr().cast(), &mut length) };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
        text.split(['\n', ',']).next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Starts MPI, which every other call but `version` needs. Returns this rank, and how many there are.
    pub fn init(&self) -> [usize; 2] {
        let (calls, none, mut level, mut rank, mut size) = (self.calls(), std::ptr::null_mut(), 0, 0, 0);
        // SAFETY: the arguments of the program may be null, and each call writes one integer.
        unsafe {
            (calls.init)(none, none, SERIALIZED, &mut level);
            (calls.rank)(self.world, &mut rank);
            (calls.size)(self.world, &mut size);
        }
        [rank as usize, size as usize]
    }

    pub fn finalize(&self) {
        // SAFETY: every request has been waited for.
        unsafe { (self.calls().finalize)() };
    }

    pub fn abort(&self, code: c_int) {
        // SAFETY: the call takes no memory.
        unsafe { (self.calls().abort)(self.world, code) };
    }

    /// Starts a request.
    fn start(&self, call: impl FnOnce(&Calls, &mut Handle) -> c_int) -> Handle {
        let mut request = 0;
        call(&self.calls(), &mut request);
        request
    }

    /// MPI's own wait never sleeps, and so would starve the ranks that share this one's core.
    fn wait(&self, mut request: Handle) {
        let (mut is_done, mut status, mut awake) = (0, [0u64; 8], Instant::now());
        while is_done == 0 {
            if awake.elapsed() > ALERT {
                std::thread::sleep(Duration::from_micros(1));
                awake = Instant::now();
            }
            // SAFETY: the request is live, and a status of either family fits.
            unsafe { (self.calls().test)(&mut request, &mut is_done, status.as_mut_ptr().cast()) };
        }
    }

    pub fn sum<const N: usize>(&self, own: [f64; N]) -> [f64; N] {
        let mut sums = [0.0; N];
        let (from, to) = (own.as_ptr().cast(), sums.as_mut_ptr().cast());
        // SAFETY: both arrays have N numbers, and outlive the wait.
        let request = self.start(|calls, request| unsafe {
            (calls.reduce)(from, to, N as c_int, self.double, self.add, self.world, request)
        });
        self.wait(request);
        sums
    }

    /// Returns the values of all `size` ranks end to end, and how many each gave.
    pub fn all_gather<T: Pod>(&self, own: &[T], size: usize) -> (Vec<T>, Vec<usize>) {
        let lengths = self.gather_known(&[own.len()], &vec![1; size]);
        (self.gather_known(own, &lengths), lengths)
    }

    fn gather_known<T: Pod>(&self, own: &[T], lengths: &[usize]) -> Vec<T> {
        let bytes = |length: usize| c_int::try_from(length * size_of::<T>()).expect("what every rank holds is small");
        let counts: Vec<c_int> = lengths.iter().copied().map(bytes).collect();
        let starts: Vec<c_int> =
            lengths.iter().scan(0, |end, own| Some(bytes(std::mem::replace(end, *end + own)))).collect();
        let mut all = vec![T::zeroed(); lengths.iter().sum()];
        let (from, to, byte) = (own.as_ptr().cast(), all.as_mut_ptr().cast(), self.byte);
        // SAFETY: the counts are those that the ranks gave, and every array outlives the wait.
        let request = self.start(|calls, request| unsafe {
            (calls.gather)(
                from,
                bytes(own.len()),
                byte,
                to,
                counts.as_ptr(),
                starts.as_ptr(),
                byte,
                self.world,
                request,
            )
        });
        self.wait(request);
        all
    }

    /// Sends each rank its number, and returns the one from each.
    pub fn all_to_all(&self, numbers: &[usize]) -> Vec<usize> {
        let mut received = vec![0; numbers.len()];
        let (from, to, bytes) = (numbers.as_ptr().cast(), received.as_mut_ptr().cast(), size_of::<usize>() as c_int);
        // SAFETY: both arrays have a number for each rank, and outlive the wait.
        let request = self.start(|calls, request| unsafe {
            (calls.to_all)(from, bytes, self.byte, to, bytes, self.byte, self.world, request)
        });
        self.wait(request);
        received
    }

    /// Sends and receives these messages, each with the rank beside it, and does the work of `meanwhile` as they travel.
    pub fn transfer<'a, T: Pod, R>(
        &self,
        sends: impl IntoIterator<Item = (usize, &'a [T])>,
        receives: impl IntoIterator<Item = (usize, &'a mut [T])>,
        meanwhile: impl FnOnce() -> R,
    ) -> R {
        let mut requests = Requests(self, Vec::new());
        for (rank, values) in receives {
            for piece in bytemuck::cast_slice_mut::<T, u8>(values).chunks_mut(PIECE) {
                let (to, bytes) = (piece.as_mut_ptr().cast(), piece.len() as c_int);
                // SAFETY: the piece is borrowed until the requests are dropped, which waits for them.
                requests.1.push(self.start(|calls, request| unsafe {
                    (calls.receive)(to, bytes, self.byte, rank as c_int, 0, self.world, request)
                }));
            }
        }
        for (rank, values) in sends {
            for piece in bytemuck::cast_slice::<T, u8>(values).chunks(PIECE) {
                let (from, bytes) = (piece.as_ptr().cast(), piece.len() as c_int);
                // SAFETY: the same holds here.
                requests.1.push(self.start(|calls, request| unsafe {
                    (calls.send)(from, bytes, self.byte, rank as c_int, 0, self.world, request)
                }));
            }
        }
        meanwhile()
    }
}

struct Requests<'a>(&'a Mpi, Vec<Handle>);

impl Drop for Requests<'_> {
    fn drop(&mut self) {
        self.1.iter().for_each(|&request| self.0.wait(request));
    }
}
