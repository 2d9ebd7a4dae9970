//! The table that `--profile` prints.

use super::print::{row, table};
use crate::machine::show_bytes;
use crate::output::summary::Summary;
use crate::profile::{Phase, Profile};
use crate::ranks::Traffic;

pub fn profile_table(summary: &Summary, profile: &Profile) -> String {
    let seconds = summary.seconds;
    let plain = |name: &str, seconds: f64| row![name, format!("{seconds:.3}")];
    let phase = |name: &str, phase: Phase| {
        let tally = profile.tally(phase);
        let each = format!("{:.3}", 1e3 * tally.seconds / tally.calls.max(1) as f64);
        let rate = if tally.bytes > 0.0 { format!("{:.1}", tally.bytes / tally.seconds / 1e9) } else { String::new() };
        row![name, format!("{:.3}", tally.seconds), tally.calls, each, rate]
    };
    let [assembly, solve, other] = seconds.split();
    let rows = [
        row!["phase", "seconds", "calls", "ms each", "GB/s"],
        plain("read", seconds.read),
        plain("setup", seconds.setup),
        plain("stepping", seconds.stepping),
        phase("  stress update", Phase::StressUpdate),
        phase("  assembly", Phase::Assembly),
        phase("  preconditioner", Phase::Preconditioner),
        phase("  linear solve", Phase::LinearSolve),
        phase("    matrix product", Phase::Product),
        phase("    multigrid cycle", Phase::Cycle),
        plain("  other", other),
        plain("output", seconds.output),
        plain("total", seconds.total),
        plain("beside: fields", summary.writing.fields),
        plain("beside: checkpoints", summary.writing.checkpoints),
        plain("beside: report", summary.writing.report),
    ];
    let share = 100.0 * assembly / (assembly + solve);
    let Traffic { sums, exchanges, messages, bytes } = summary.traffic;
    let sent = (summary.ranks > 1).then(|| {
        format!(
            "\na rank made up to {sums} sums and {exchanges} exchanges, of {messages} messages and {}",
            show_bytes(bytes as f64)
        )
    });
    format!(
        "\n{}{}\nassembly {assembly:.3} s ({share:.0}%) against solve {solve:.3} s ({:.0}%)",
        table(&rows),
        sent.unwrap_or_default(),
        100.0 - share
    )
}
