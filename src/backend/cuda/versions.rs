//! Which code a driver will take, by the versions of CUDA that made it and that the driver has.
//!
//! A driver takes machine code from any release of its own major version, or of an earlier one. It takes PTX only
//! from its own release, or an earlier one.

use std::fmt::{self, Display};

use crate::error::{Error, Result};

/// A release of CUDA, or a GPU's compute capability: major, then minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub i32, pub i32);

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }

    /// The driver for this release of CUDA, in words.
    pub fn driver(self) -> String {
        match self {
            Self(12, 0) => "a driver for CUDA 12.0 (525 or later)".into(),
            Self(13, 0) => "a driver for CUDA 13.0 (580 or later)".into(),
            _ => format!("a driver for CUDA {self} or later"),
        }
    }
}

/// The oldest driver interface that the kernels and calls work with.
pub const OLDEST_DRIVER: Version = Version(12, 0);
/// The oldest GPU that the carried PTX runs on.
pub const PORTABLE: Version = Version(7, 5);

/// What NVRTC is asked to make, with the compute capability that it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Cubin(Version),
    Ptx(Version),
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cubin(Version(major, minor)) => write!(f, "sm_{major}{minor}"),
            Self::Ptx(Version(major, minor)) => write!(f, "compute_{major}{minor}"),
        }
    }
}

/// What is to run the code.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    pub driver: Version,
    pub capability: Version,
}

#[derive(Clone, Debug)]
pub struct Nvrtc {
    pub version: Version,
    /// The GPUs that it can compile for.
    pub capabilities: Vec<Version>,
}

impl Nvrtc {
    /// The oldest driver that takes its machine code.
    pub fn oldest_driver(&self) -> Version {
        Version(self.version.0, 0).max(OLDEST_DRIVER)
    }

    /// Chooses what to compile for a GPU. Machine code is preferred to PTX, since more drivers take it.
    pub fn target(&self, gpu: Gpu) -> Result<Target> {
        let Gpu { driver, capability } = gpu;
        let Some(&nearest) = self.capabilities.iter().filter(|&&known| known <= capability).max() else {
            return Err(Error::machine(format!(
                "NVRTC {} cannot compile for this GPU, of compute capability {capability}",
                self.version
            ))
            .remedy("put the lib64 folder of an older CUDA toolkit on LD_LIBRARY_PATH, or run with --backend cpu"));
        };
        // Machine code also runs on later GPUs of the same major capability.
        let (target, needed) = if nearest.0 == capability.0 {
            (Target::Cubin(nearest), self.oldest_driver())
        } else {
            (Target::Ptx(nearest), self.version)
        };
        if driver >= needed {
            return Ok(target);
        }
        Err(Error::machine(format!(
            "NVRTC {} needs {}, and this one is for CUDA {driver}",
            self.version,
            needed.driver()
        ))
        .remedy(format!(
            "upgrade the driver, or put the lib64 folder of CUDA {driver} on LD_LIBRARY_PATH, or run with --backend cpu"
        )))
    }
}

/// Of the releases of CUDA whose PTX is `carried`, the latest that the GPU takes. `None` if none is carried.
pub fn choose_carried(carried: &[Version], gpu: Gpu) -> Option<Result<Version>> {
    let oldest = carried.iter().min()?;
    if gpu.capability < PORTABLE {
        let message =
            format!("the GPU has compute capability {}, and the carried kernels need {PORTABLE}", gpu.capability);
        return Some(Err(Error::machine(message).remedy("run with --backend cpu")));
    }
    Some(carried.iter().copied().filter(|&release| release <= gpu.driver).max().ok_or_else(|| {
        Error::machine(format!("the carried kernels need {}, and this one is for CUDA {}", oldest.driver(), gpu.driver))
            .remedy(format!(
                "upgrade the driver, or put the lib64 folder of CUDA {} on LD_LIBRARY_PATH, or run with --backend cpu",
                gpu.driver
            ))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(driver: &str, capability: &str) -> Gpu {
        Gpu { driver: Version::parse(driver).unwrap(), capability: Version::parse(capability).unwrap() }
    }

    fn target(nvrtc: &str, capabilities: &str, gpu: Gpu) -> String {
        let capabilities = capabilities.split(' ').map(|text| Version::parse(text).unwrap()).collect();
        let nvrtc = Nvrtc { version: Version::parse(nvrtc).unwrap(), capabilities };
        nvrtc.target(gpu).map_or_else(|error| error.message, |target| target.to_string())
    }

    #[test]
    fn machine_code_serves_every_driver_of_the_same_major_version_or_a_later_one() {
        for driver in ["12.0", "12.9", "13.0"] {
            assert_eq!(target("12.9", "7.5 9.0 12.0", gpu(driver, "9.0")), "sm_90");
        }
        assert_eq!(
            target("13.1", "7.5 9.0", gpu("12.9", "9.0")),
            "NVRTC 13.1 needs a driver for CUDA 13.0 (580 or later), and this one is for CUDA 12.9"
        );
    }

    #[test]
    fn a_gpu_that_nvrtc_does_not_know_gets_the_nearest_code_that_runs_on_it() {
        assert_eq!(target("11.4", "7.5 8.0 8.6", gpu("12.0", "8.9")), "sm_86");
        assert_eq!(target("12.4", "7.5 8.9 9.0", gpu("12.8", "12.0")), "compute_90");
        assert!(target("12.4", "7.5 9.0", gpu("12.2", "10.0")).contains("needs a driver for CUDA 12.4 or later"));
        assert!(target("13.0", "7.5 9.0", gpu("13.0", "7.0")).contains("cannot compile for this GPU"));
    }

    #[test]
    fn carried_ptx_is_never_newer_than_the_driver() {
        let (old, new) = (Version(12, 0), Version(13, 0));
        let chosen = |carried: &[Version], gpu| choose_carried(carried, gpu).unwrap().map_err(|error| error.message);
        assert_eq!(chosen(&[old, new], gpu("13.1", "9.0")), Ok(new));
        assert_eq!(chosen(&[old, new], gpu("12.10", "9.0")), Ok(old));
        assert!(chosen(&[new], gpu("12.9", "9.0")).unwrap_err().contains("CUDA 13.0 (580 or later)"));
        assert!(chosen(&[old], gpu("13.0", "7.0")).unwrap_err().contains("need 7.5"));
        assert!(choose_carried(&[], gpu("13.0", "9.0")).is_none());
    }
}
