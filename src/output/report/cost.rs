//! The iterations and the time that a run took.

use super::html::escape;
use crate::analysis::Step;
use crate::output::plot::{Series, chart};
use crate::output::record::Record;
use crate::output::summary::Summary;

pub fn section(summary: &Summary, record: &Record) -> String {
    let per_step = |label: &str, count: fn(&Step) -> usize| {
        let points = [[0.0; 2]]
            .into_iter()
            .chain(record.steps.iter().map(|step| [step.number as f64, count(step) as f64]))
            .collect();
        format!("<div>{}</div>", chart(["step", label], &[Series::unnamed(points)]))
    };
    let seconds = summary.seconds;
    let [assembly, solve, other] = seconds.split();
    let phases = [
        ("reading", seconds.read),
        ("set-up", seconds.setup),
        ("assembly: stress update", seconds.stress_update),
        ("assembly: tangent", seconds.assembly),
        ("solve: preconditioner", seconds.preconditioner),
        ("solve: iteration", seconds.linear_solve),
        ("other stepping", other),
        ("output", seconds.output),
    ];
    let longest = phases.iter().fold(1e-9, |longest: f64, phase| longest.max(phase.1));
    let bar = |(name, seconds): (&str, f64)| {
        format!(
            "<tr><td>{name}</td><td>{seconds:.3} s</td><td class='bar'><i style='width:{:.1}%'></i></td></tr>",
            100.0 * seconds / longest
        )
    };
    let hardware = summary
        .hardware
        .gpu
        .clone()
        .unwrap_or_else(|| format!("{}, {} threads", summary.hardware.cpu, summary.hardware.threads));
    let hardware = if summary.ranks > 1 { format!("{} ranks, each with {hardware}", summary.ranks) } else { hardware };
    format!(
        "<section><h2>Cost of the calculation</h2><div class='pair'>{}{}</div>\
         <p>{:.2} s on {}. Assembly took {assembly:.3} s, against {solve:.3} s of solve.</p>\
         <table class='time'>{}</table></section>",
        per_step("Newton iterations", |step| step.newton_iterations),
        per_step("linear iterations", |step| step.linear_iterations),
        seconds.total,
        escape(&hardware),
        phases.map(bar).concat()
    )
}
