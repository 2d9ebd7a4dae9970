//! Finds out whether this process is one of several tasks, and joins those that have the same work.

use std::env;
use std::path::{Path, PathBuf};

use super::meeting::Meeting;
use super::mpi::Mpi;
use super::{Ranks, World};
use crate::error::{Error, Result};

/// The variables that give a task its number and the count of tasks, under Open MPI, MPICH's family and `srun`.
const LAUNCHERS: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];
/// A launcher that can start MPI sets one of these.
const WIRING: [&str; 4] = ["PMIX_RANK", "PMI_FD", "PMI_PORT", "PMI_CONTROL_PORT"];
/// The libraries of MPICH's family, and then Open MPI's.
const LIBRARIES: [&str; 4] = ["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.so.40"];
/// This names the library, or is `none`.
const CHOICE: &str = "SLIPLINE_MPI";
const REMEDY: &str = "load the MPI that started the tasks, or set SLIPLINE_MPI to the path of its library; \
    for separate runs, give each task its own --output";

/// What a task is about to work on.
pub enum Claim {
    Folder(PathBuf),
    /// It writes nothing, so only its arguments tell its work from another's.
    Nothing,
}

/// Why tasks cannot be joined. Only the first of them reports it.
pub struct Refusal {
    pub error: Error,
    pub is_first: bool,
}

struct Task {
    number: usize,
    count: usize,
    /// Whether the launcher started this very process. A script may run the program many times, but can start MPI only once.
    is_direct: bool,
    /// The launcher's own program.
    launcher: Option<PathBuf>,
}

impl Task {
    /// Returns `None` unless a launcher has started several.
    fn find() -> Option<Self> {
        let read = |name: &str| env::var(name).ok()?.parse::<usize>().ok();
        let (variable, number, count) =
            LAUNCHERS.iter().find_map(|[number, count]| Some((number, read(number)?, read(count)?)))?;
        let file = |process: &u32, name: &str| Path::new("/proc").join(process.to_string()).join(name);
        let parent = |process: &u32| {
            let status = std::fs::read_to_string(file(process, "status")).ok()?;
            status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
        };
        let entry = format!("{variable}={number}");
        let is_of_task = |process: &u32| {
            let variables = std::fs::read(file(process, "environ")).unwrap_or_default();
            variables.split(|&byte| byte == 0).any(|own| own == entry.as_bytes())
        };
        let first = std::os::unix::process::parent_id();
        let launcher = std::iter::successors(Some(first), parent).find(|process| !is_of_task(process));
        let (is_direct, launcher) =
            (launcher == Some(first), launcher.and_then(|own| file(&own, "exe").read_link().ok()));
        (count > 1).then_some(Self { number, count, is_direct, launcher })
    }

    /// Starts MPI, and checks that it has found the launcher's tasks.
    fn start(&self) -> Result<Ranks> {
        let (mpi, path) = load(self.launcher.as_deref())?;
        let [rank, size] = mpi.init();
        if size != self.count {
            mpi.finalize();
            return Err(Error::machine(format!("{} is not the MPI of their launcher", path.display())));
        }
        Ok(Ranks(Some(Box::leak(Box::new(World { mpi, rank, size, meter: Default::default() })))))
    }
}

/// Loads the first library that is beside the `launcher`, on the loader's path, or beside the `mpiexec` of the shell.
fn load(launcher: Option<&Path>) -> Result<(Mpi, PathBuf)> {
    if let Some(path) = env::var_os(CHOICE).map(PathBuf::from) {
        let failed =
            |cause| Error::machine(format!("{CHOICE} names {}, which cannot be loaded: {cause}", path.display()));
        return if path == Path::new("none") {
            Err(Error::machine(format!("{CHOICE} is `none`")))
        } else {
            Mpi::load(&path).map_err(failed).map(|mpi| (mpi, path))
        };
    }
    let mut names = LIBRARIES;
    names.rotate_right(usize::from(env::var_os("PMIX_RANK").is_some()));
    let of_shell = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .find_map(|own| own.join("mpiexec").canonicalize().ok());
    let beside = |program: Option<&Path>| Some(program?.parent()?.with_file_name("lib"));
    let folders = [beside(launcher), Some(PathBuf::new()), beside(of_shell.as_deref())];
    let mut paths = folders.iter().flatten().flat_map(|folder| names.map(|name| folder.join(name)));
    paths
        .find_map(|path| Some((Mpi::load(&path).ok()?, path)))
        .ok_or_else(|| Error::machine("no library of MPICH's family or of Open MPI was found"))
}

/// Names the library that several tasks would use.
pub fn describe_library() -> Result<String> {
    let launcher = Task::find().and_then(|task| task.launcher);
    let (mpi, path) = load(launcher.as_deref()).map_err(|error| {
        error.remedy(format!("install MPICH or Open MPI, or set {CHOICE} to the path of its library"))
    })?;
    Ok(format!("{}, from {}", mpi.version(), path.display()))
}

/// Returns the tasks that have the same `claim` as this one.
pub fn join(claim: &Claim) -> std::result::Result<Ranks, Refusal> {
    let Some(task) = Task::find() else { return Ok(Ranks::ALONE) };
    let is_wired = WIRING.iter().any(|name| env::var_os(name).is_some());
    let started = (is_wired && task.is_direct).then(|| task.start());
    let ranks = match (started, claim) {
        (Some(Ok(ranks)), _) => ranks,
        (_, Claim::Nothing) => return Ok(Ranks::ALONE),
        (started, Claim::Folder(folder)) => {
            let Some(meeting) = Meeting::hold(folder, task.number) else { return Ok(Ranks::ALONE) };
            let unwired = || {
                Error::machine("their launcher cannot start MPI").remedy("under `srun`, add --mpi=pmix or --mpi=pmi2")
            };
            let ranks = started.unwrap_or_else(|| if is_wired { task.start() } else { Err(unwired()) });
            let ranks = ranks.map_err(|cause| {
                let message = format!("several tasks are to write {}, but {}", folder.display(), cause.message);
                Refusal { error: Error { message, ..cause }.or_remedy(REMEDY), is_first: meeting.adjourn() }
            })?;
            ranks.barrier();
            ranks
        }
    };
    let arguments = format!("{:?}", env::args_os().skip(1).collect::<Vec<_>>());
    let work = match claim {
        Claim::Folder(folder) => format!("{:?}", std::path::absolute(folder)),
        Claim::Nothing => format!("{:?} {arguments}", env::current_dir()),
    };
    let ([_, sharers], [_, alike]) = (ranks.among(work), ranks.among(arguments));
    if ranks.all(sharers == task.count && alike == task.count) {
        return Ok(ranks);
    }
    let are_apart = ranks.all(sharers == 1 || matches!(claim, Claim::Nothing));
    ranks.finish();
    let mixed =
        Error::input("some of the tasks have the same output folder, but they do not all have the same command")
            .remedy("give every task the same command, or each its own --output");
    if are_apart { Ok(Ranks::ALONE) } else { Err(Refusal { error: mixed, is_first: ranks.is_root() }) }
}
