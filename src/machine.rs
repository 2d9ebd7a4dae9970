//! The host: its name and its free memory.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::error::{Error, Result};

pub fn name() -> String {
    System::host_name().unwrap_or_default()
}

/// Returns the list of the cores that this process may run on.
pub fn allowed_cores() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap_or_default().into()
}

pub fn processor() -> String {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    system.cpus().first().map_or_else(|| "unknown".into(), |cpu| cpu.brand().trim().into())
}

/// The first number after `key` in a file of the kernel's.
fn read_figure(path: &str, key: &str) -> Option<f64> {
    std::fs::read_to_string(path)
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok())
}

/// The most memory that this process has held, in bytes.
pub fn peak_memory() -> Option<f64> {
    read_figure("/proc/self/status", "VmHWM:").map(|kilobytes| 1024.0 * kilobytes)
}

/// The bytes that this process could still take: the least that the machine, its container and its limits allow.
pub fn free_memory() -> f64 {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    let container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss) as f64);
    let held = read_figure("/proc/self/status", "VmSize:").unwrap_or(0.0) * 1024.0;
    let limit = read_figure("/proc/self/limits", "Max address space").map(|limit| limit - held);
    let machine = Some(system.available_memory() as f64).filter(|&free| free > 0.0);
    [container, limit, machine].into_iter().flatten().fold(f64::INFINITY, f64::min)
}

pub fn show_bytes(bytes: f64) -> String {
    if bytes < 1e9 { format!("{:.0} MB", (bytes / 1e6).ceil()) } else { format!("{:.1} GB", bytes / 1e9) }
}

/// Refuses a model that needs more of the memory of `place` than is `free`.
pub fn check_memory(place: &str, needed: f64, free: f64) -> Result<()> {
    // The estimate of what is free is too rough to refuse a small model by.
    if needed <= free.max(64e6) {
        return Ok(());
    }
    Err(Error::machine(format!(
        "the model needs about {} of {place} memory, and {} is free",
        show_bytes(needed),
        show_bytes(free.max(0.0))
    ))
    .remedy("use a coarser mesh or fewer refinements, or a machine with more memory"))
}
