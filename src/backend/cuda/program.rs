//! The kernels' source, and where its compiled form comes from: a cache, NVRTC, or PTX beside the program.

use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cudarc::nvrtc::{result, sys};
use include_dir::{Dir, include_dir};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::installed;
use super::versions::{Gpu, PORTABLE, Target, Version, choose_carried};
use crate::element::{Element, Integration, Shape};
use crate::error::{Error, Result};
use crate::material::Law;

/// The name and text of every file of `kernels/`, in order.
static SOURCES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");
    let files = KERNELS.files().chain(KERNELS.dirs().flat_map(Dir::files));
    let mut sources: Vec<_> = files.filter_map(|file| file.path().to_str().zip(file.contents_utf8())).collect();
    sources.retain(|(name, _)| name.ends_with(".cu") || name.ends_with(".cuh"));
    sources.sort();
    sources
});

/// The kernel that each `PART` of `stress.cu` has. The last is the limiter's.
pub const STRESS_KERNELS: [&str; 5] = ["cell_forces", "point_tangents", "commit", "damped_tangents", "relieve"];

/// One file of kernels, with its constants set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    file: &'static str,
    /// The header of the law that it is built for.
    law: Option<&'static str>,
    defines: Vec<(&'static str, usize)>,
}

impl Program {
    pub fn vector() -> Self {
        Self { file: "vector.cu", law: None, defines: Vec::new() }
    }

    pub fn matrix(size: usize) -> Self {
        Self { file: "matrix.cu", law: None, defines: vec![("DIM", size)] }
    }

    pub fn node(dim: usize) -> Self {
        Self { file: "node.cu", law: None, defines: vec![("DIM", dim)] }
    }

    /// Returns a program for each of `STRESS_KERNELS` that the element has.
    /// Each law has kernels of its own, so none pays in registers for another.
    pub fn stress(element: &Element, law: &Law) -> impl Iterator<Item = Self> {
        let (header, defines) = (law.header, Self::tangent(element).defines);
        (0..STRESS_KERNELS.len() - usize::from(!element.is_limited)).map(move |part| Self {
            file: "stress.cu",
            law: Some(header),
            defines: [&defines[..], &[("PART", part)]].concat(),
        })
    }

    pub fn tangent(element: &Element) -> Self {
        let shape = element.shape;
        let defines = vec![
            ("DIM", shape.dim()),
            ("NODES", shape.nodes()),
            ("CORNERS", shape.corners()),
            ("POINTS", element.points()),
            ("MODES", element.modes),
            ("LIMITED", element.is_limited.into()),
            ("AXISYMMETRIC", element.axisymmetric.into()),
        ];
        Self { file: "tangent.cu", law: None, defines }
    }

    pub fn porous(element: &Element) -> Self {
        let mut defines = Self::tangent(element).defines;
        defines.retain(|(name, _)| *name != "LIMITED");
        Self { file: "porous.cu", law: None, defines }
    }

    /// Every program that a deck of these laws can need.
    pub fn of_laws(laws: &[Law]) -> Vec<Self> {
        let mut all =
            vec![Self::vector(), Self::matrix(1), Self::matrix(2), Self::matrix(3), Self::node(2), Self::node(3)];
        for shape in Shape::ALL.into_iter().filter(|shape| shape.dim() >= 2) {
            for (integration, axisymmetric) in
                [Integration::Auto, Integration::Full].into_iter().flat_map(|rule| [(rule, false), (rule, true)])
            {
                let element = Element::new(shape, integration, axisymmetric && shape.dim() == 2);
                all.extend(Some(Self::porous(&element)).filter(|own| !all.contains(own)));
                for element in [element.clone(), element.limited()] {
                    if !all.contains(&Self::tangent(&element)) {
                        all.push(Self::tangent(&element));
                        all.extend(laws.iter().flat_map(|law| Self::stress(&element, law)));
                    }
                }
            }
        }
        all
    }

    /// A name that changes with anything that goes into the code.
    fn stem(&self) -> String {
        let start = xxh3_64(format!("{self:?}").as_bytes());
        let hash = SOURCES.iter().fold(start, |hash, (_, text)| xxh3_64_with_seed(text.as_bytes(), hash));
        format!("{}-{:016x}", self.file.trim_end_matches(".cu"), hash)
    }

    /// The name of the portable PTX that this release of CUDA makes.
    fn carried_name(&self, release: Version) -> String {
        format!("{}.cuda-{release}.ptx", self.stem())
    }

    pub fn compile(&self, target: Target) -> Result<Vec<u8>> {
        let version = installed::nvrtc()?.version;
        let text = |text: &str| CString::new(text).expect("the sources hold no nul");
        let (names, headers): (Vec<_>, Vec<_>) =
            SOURCES.iter().map(|(name, source)| (text(name), text(source))).unzip();
        let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();
        let mut options = vec![
            format!("--gpu-architecture={target}"),
            "--std=c++17".into(),
            "--device-as-default-execution-space".into(),
        ];
        options.extend(self.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        let includes = self.law.iter().chain([&self.file]).map(|file| format!("#include \"{file}\"\n"));
        let (main, name) = (text(&includes.collect::<String>()), text("slipline.cu"));
        let (get_size, get): (unsafe fn(_, _) -> _, unsafe fn(_, _) -> _) = if matches!(target, Target::Cubin(_)) {
            (sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)
        } else {
            (sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)
        };
        let failed = |cause: &dyn std::fmt::Display| {
            Error::machine(format!("NVRTC {version} cannot compile {} for {target}: {cause}", self.file))
                .remedy("install a CUDA toolkit that supports this GPU, or run with --backend cpu")
        };
        let mut program = std::ptr::null_mut();
        // SAFETY: the texts outlive the calls, the program is used only between its creation and destruction,
        // and the buffer has the size that NVRTC asks for.
        unsafe {
            let count = SOURCES.len() as i32;
            sys::nvrtcCreateProgram(
                &mut program,
                main.as_ptr(),
                name.as_ptr(),
                count,
                pointers(&headers).as_ptr(),
                pointers(&names).as_ptr(),
            )
            .result()
            .map_err(|cause| failed(&cause))?;
            let code = result::compile_program(program, &options).and_then(|()| {
                let mut size = 0;
                get_size(program, &mut size).result()?;
                let mut code = vec![0u8; size];
                get(program, code.as_mut_ptr().cast()).result().map(|()| code)
            });
            let log =
                result::get_program_log(program).map(|log| CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned());
            let _ = result::destroy_program(program);
            code.map_err(|cause| failed(&format!("{cause}\n{}", log.unwrap_or_default())))
        }
    }

    /// Writes the PTX that a release carries in `folder`.
    pub fn export(&self, folder: &Path) -> Result<()> {
        let path = folder.join(self.carried_name(installed::nvrtc()?.version));
        std::fs::write(&path, self.compile(Target::Ptx(PORTABLE))?).map_err(|cause| Error::writing(&path, cause))
    }

    /// The releases of CUDA whose PTX is in `kernels/` beside the program, in order.
    pub fn carried(&self) -> Vec<Version> {
        let files = carried_folder().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        let start = format!("{}.cuda-", self.stem());
        let release = |name: &str| Version::parse(name.strip_prefix(&start)?.strip_suffix(".ptx")?);
        let mut releases: Vec<Version> = files.filter_map(|file| release(file.file_name().to_str()?)).collect();
        releases.sort();
        releases
    }

    /// Where the code for `gpu` comes from, in words.
    pub fn source(&self, gpu: Gpu) -> String {
        match (installed::nvrtc().and_then(|nvrtc| nvrtc.target(gpu)), choose_carried(&self.carried(), gpu)) {
            (Ok(target), _) => format!("kernels compiled for {target}"),
            (_, Some(Ok(release))) => format!("kernels from the PTX of CUDA {release}"),
            _ => "kernels from the cache".into(),
        }
    }

    /// Gives `load` the code for `gpu`, from the first source whose code it accepts.
    pub fn load<T>(&self, gpu: Gpu, load: impl Fn(Vec<u8>) -> Result<T>) -> Result<T> {
        // Code is kept under the driver that took it, so machines that share a home do not get each other's.
        let name = format!("{}.{}.driver-{}.bin", self.stem(), Target::Cubin(gpu.capability), gpu.driver);
        let cached = dirs::cache_dir().map(|folder| folder.join("slipline").join(name));
        if let Some(loaded) = cached.as_ref().and_then(|path| load(unseal(std::fs::read(path).ok()?)?).ok()) {
            return Ok(loaded);
        }
        let compiled = installed::nvrtc().and_then(|nvrtc| self.compile(nvrtc.target(gpu)?)).and_then(|code| {
            // A cache that cannot be written only costs time.
            load(code.clone()).inspect(|_| _ = cached.as_ref().map(|path| store(path, &code)))
        });
        compiled.or_else(|error| {
            let release = choose_carried(&self.carried(), gpu).unwrap_or(Err(error))?;
            let path = carried_folder().unwrap_or_default().join(self.carried_name(release));
            let code = std::fs::read(&path).map_err(|cause| {
                Error::machine(format!("cannot read {}: {cause}", path.display())).remedy("unpack the archive again")
            })?;
            // The driver reads up to a nul, which a file that was cut short has lost.
            load([code, vec![0]].concat())
        })
    }
}

fn carried_folder() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.with_file_name("kernels"))
}

fn checksum(code: &[u8]) -> [u8; 8] {
    xxh3_64(code).to_le_bytes()
}

/// The driver trusts the lengths inside a file, so a damaged one must never reach it.
fn unseal(mut sealed: Vec<u8>) -> Option<Vec<u8>> {
    let sum = sealed.split_off(sealed.len().checked_sub(8)?);
    (sum == checksum(&sealed)).then_some(sealed)
}

fn store(path: &Path, code: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().expect("a file in the cache folder");
    std::fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    std::fs::write(&draft, [code, &checksum(code)].concat())?;
    draft.persist(path).map(|_| ()).map_err(|failed| failed.error)
}
