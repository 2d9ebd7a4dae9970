//! Ends a step that Newton's method has brought near equilibrium, and is slow to finish.
//!
//! What holds it back is points that keep changing between flow and unloading. So the iterate is made history, and a
//! second step with no load, the closure, removes the residual. Its strains are so small that the points soon settle.

use serde::{Deserialize, Serialize};

use super::equilibrium::Equilibrium;
use super::newton::{self, Convergence, Limits, Problem, Watch};
use crate::backend::{Backend, Body, Toward, Yielding};
use crate::error::Result;
use crate::material::Material;
use crate::model::History;

/// Past this many iterations the aim widens, since the step is then unlikely to end by itself.
const LONG: f64 = 10.0;
/// A slow step is damped once it has taken this many iterations.
const UNDAMPED: usize = 8;
/// No closure starts above this relative residual, nor a stage's first above the next.
const LARGEST_RESIDUAL: f64 = 1e-2;
const FIRST_RESIDUAL: f64 = 3e-3;
/// Ground hardens while the slope of its reaction is above this share of the secant.
const STEEP: f64 = 0.5;

/// How closures go, on one kind of ground under one kind of load.
#[derive(Clone, Copy)]
struct Policy {
    /// Whether flow follows the normal for the closure alone, which makes it convex.
    is_normal: bool,
    /// The iterations before a stage's first closure, and before a later one.
    waits: [usize; 2],
    /// A closure starts where it is expected to do this share of its step's frictional work.
    aim: f64,
    /// The most that closures may do of the frictional work of a stage, and of one step.
    shares: [f64; 2],
    /// The most work that the residual may have done in the step, over the frictional work.
    /// An iterate with more has run away along a mechanism.
    overshoot: f64,
    /// How many steps a closure may take, and how many iterations of each may pass without progress.
    steps: usize,
    stalled: usize,
    /// How many closures may be undone in one attempt at a step.
    tries: usize,
    /// Whether the load may be past collapse. A mechanism then runs away a little in each step, so overshoots add up,
    /// and shorter steps and control of work find it sooner than more iterations do.
    may_collapse: bool,
}

impl Policy {
    /// All flow is associated, so the closure is one more convex step. The whole step has one answer, which a closure
    /// moves, so damping alone has a long try first.
    const CONVEX: Self = Self {
        is_normal: false,
        waits: [40, 3],
        aim: 0.05,
        shares: [0.2, f64::INFINITY],
        overshoot: f64::INFINITY,
        steps: 3,
        stalled: 12,
        tries: 8,
        may_collapse: false,
    };
    /// Flow is not associated, under forces. Flow along the normal could carry a load at which the ground has collapsed.
    const FORCED: Self = Self {
        waits: [12, 3],
        aim: 0.01,
        shares: [0.1, f64::INFINITY],
        overshoot: 0.006,
        steps: 2,
        stalled: 4,
        tries: 2,
        may_collapse: true,
        ..Self::CONVEX
    };
    /// Flow is not associated, under a prescribed movement whose reaction still rises steeply.
    const HARDENING: Self = Self {
        is_normal: true,
        shares: [0.02, 0.06],
        overshoot: 0.03,
        steps: 1,
        stalled: 10,
        tries: 4,
        may_collapse: false,
        ..Self::FORCED
    };
    /// Flow is not associated, under a prescribed movement near collapse. The mechanism settles long after the residual
    /// has stopped falling, and the reaction swings off its path if it is closed early. Flow along the normal would raise it.
    const MECHANISM: Self =
        Self { is_normal: false, waits: [20, 20], steps: 3, stalled: 4, tries: 2, ..Self::HARDENING };
    /// The ground's own flow rule has failed to close such a mechanism, so flow follows the normal.
    const LAST_RESORT: Self = Self { waits: Self::MECHANISM.waits, tries: 6, ..Self::HARDENING };

    fn of<B: Backend>(problem: &Equilibrium<B>) -> Self {
        let Closure { account, undone, .. } = &problem.closure;
        match (problem.is_non_associated(), problem.criterion.is_displaced) {
            (false, _) => Self::CONVEX,
            (true, false) => Self::FORCED,
            (true, true) if account.is_hardening => Self::HARDENING,
            (true, true) if *undone < Self::MECHANISM.tries => Self::MECHANISM,
            (true, true) => Self::LAST_RESORT,
        }
    }
}

/// What a stage's closures have done so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Account {
    /// The share of its step's frictional work that the last attempt did, over the residual that it started from.
    gain: Option<f64>,
    /// The frictional work of the stage, and the part of it that closures did.
    work: f64,
    spent: f64,
    /// The sum of the overshoots of the steps that were closed.
    overshoot: f64,
    /// Whether the reaction to a prescribed movement still rose steeply in the last step.
    is_hardening: bool,
    /// Whether a slow step has turned damping on, for the rest of the stage.
    #[serde(default)]
    is_damped: bool,
}

impl Account {
    /// Says whether any step of the stage has been slow enough for an attempt, or for damping.
    pub fn has_been_slow(&self) -> bool {
        self.gain.is_some() || self.is_damped
    }

    /// Forgets the attempts so far, which say nothing of the steps under control of work.
    pub fn forget_attempts(&mut self) {
        (self.gain, self.is_damped) = (None, false);
    }

    /// Takes in the load factors and the driving forces at the start and the end of a step.
    pub fn review(&mut self, [from, to]: [f64; 2], [before, after]: [&[f64]; 2]) {
        let along = |forces: &[f64]| forces.iter().zip(after).map(|(force, end)| force * end).sum::<f64>();
        let (tangent, secant) = ((along(after) - along(before)) / (to - from), along(after) / to);
        // A stage's first step is its own secant, so only a short one shows anything.
        self.is_hardening = tangent > STEEP * secant && (from > 0.0 || to < 0.2);
    }

    fn is_due(&self, policy: Policy, iterations: usize, residual: f64) -> bool {
        let aim = policy.aim * (iterations as f64 / LONG).max(1.0).powi(2);
        match self.gain {
            None => iterations >= policy.waits[0] && residual < FIRST_RESIDUAL,
            Some(gain) => iterations >= policy.waits[1] && residual < LARGEST_RESIDUAL && gain * residual < aim,
        }
    }
}

#[derive(Clone, Copy)]
enum Phase {
    Idle,
    Iterating,
    /// The step is closed. This has the yielding of all of it, and the account as it stands once that is committed.
    Closed(Yielding, Account),
}

pub struct Closure<B: Backend> {
    /// The history and the increment of the parts of the step that are done. They are made when first needed.
    done: Option<(History<B::Vector>, B::Vector)>,
    phase: Phase,
    /// The closures that were undone in this attempt at a step.
    undone: usize,
    pub account: Account,
}

impl<B: Backend> Closure<B> {
    pub fn new() -> Self {
        Self { done: None, phase: Phase::Idle, undone: 0, account: Account::default() }
    }

    /// Returns the history that the closure starts from, while it iterates.
    pub fn history(&self) -> Option<&History<B::Vector>> {
        self.done.as_ref().filter(|_| matches!(self.phase, Phase::Iterating)).map(|(history, _)| history)
    }

    /// Returns the increment that led to that history.
    pub fn increment(&self) -> Option<&B::Vector> {
        self.done.as_ref().filter(|_| matches!(self.phase, Phase::Iterating)).map(|(_, increment)| increment)
    }

    /// Starts an attempt at a step.
    pub fn restart(&mut self) {
        (self.phase, self.undone) = (Phase::Idle, 0);
    }

    /// Takes `history` to the end of the step, whether that was closed or not. Returns how many points yielded.
    pub fn commit(
        &mut self,
        body: &mut impl Body<B>,
        history: &mut History<B::Vector>,
        increment: &B::Vector,
    ) -> Result<usize> {
        let yielding = match (std::mem::replace(&mut self.phase, Phase::Idle), &mut self.done) {
            (Phase::Closed(yielding, account), Some((end, _))) => {
                std::mem::swap(history, end);
                self.account = account;
                yielding
            }
            _ => body.commit(history, increment, false)?,
        };
        self.account.work += yielding.work;
        Ok(yielding.points)
    }
}

/// Tries to close the step, if that is due after so many `iterations`. Otherwise it leaves the iterate as it was.
pub fn attempt<B: Backend>(
    problem: &mut Equilibrium<B>,
    iterations: usize,
    watch: Watch,
) -> Result<Option<Convergence>> {
    let (policy, residual, account) = (Policy::of(problem), problem.relative_residual(), problem.closure.account);
    // A closure is measured against the work of friction.
    let has_friction = problem.materials.iter().any(|own| own.traits.envelope.sin_friction > 0.0);
    if !has_friction || !matches!(problem.closure.phase, Phase::Idle) {
        return Ok(None);
    }
    if iterations >= UNDAMPED && !problem.is_damped() {
        problem.closure.account.is_damped = true;
        problem.forget_iterations(false)?;
        return problem.evaluate().map(|_| None);
    }
    if !account.is_due(policy, iterations, residual) {
        return Ok(None);
    }
    if problem.closure.undone >= policy.tries {
        return Ok(policy.may_collapse.then_some(Convergence::Failed));
    }
    let (first_work, overshoot) = commit_iterate(problem)?;
    let earlier = if policy.may_collapse { account.overshoot } else { 0.0 };
    if first_work == 0.0 || earlier + overshoot >= policy.overshoot {
        return Ok(None);
    }
    let mut iterate = problem.backend.vector(problem.domain.unknowns())?;
    problem.backend.copy(&problem.increment, &mut iterate)?;
    let (convergence, closing) = remove_residual(problem, policy, watch)?;

    let (work, spent) = (first_work + closing.work, account.spent + closing.work);
    let is_small =
        spent <= policy.shares[0] * (account.work + first_work) && closing.work <= policy.shares[1] * first_work;
    let is_closed = convergence == Convergence::Converged && is_small;
    let share = (closing.work / first_work).max(if is_closed { 0.0 } else { 2.0 * policy.aim });
    problem.closure.account.gain = Some(share / residual);
    if is_closed {
        let account = Account { spent, overshoot: account.overshoot + overshoot, ..problem.closure.account };
        problem.closure.phase = Phase::Closed(Yielding { work, ..closing }, account);
    } else {
        problem.backend.copy(&iterate, &mut problem.increment)?;
        (problem.closure.phase, problem.closure.undone) = (Phase::Idle, problem.closure.undone + 1);
        problem.forget_iterations(false)?;
        problem.evaluate()?;
    }
    Ok((is_closed || convergence == Convergence::Interrupted).then_some(convergence))
}

/// Commits the iterate to a copy of the history. Returns its frictional work, and the work of the residual over that.
fn commit_iterate<B: Backend>(problem: &mut Equilibrium<B>) -> Result<(f64, f64)> {
    let (backend, domain) = (problem.backend, problem.domain);
    let (history, increment) = match &mut problem.closure.done {
        Some(done) => done,
        empty => empty.insert((backend.history(domain)?, backend.vector(domain.unknowns())?)),
    };
    problem.solution.history.copy_to(history, |from, to| backend.copy(from, to))?;
    let work = problem.body.commit(history, &problem.increment, false)?.work;
    problem.body.rotate(&problem.increment, Toward::Unknowns, increment)?;
    let overshoot = backend.dot(&problem.residual, increment, problem.domain.owned())?.abs() / work;
    backend.copy(&problem.increment, increment)?;
    Ok((work, overshoot))
}

/// Takes steps with no load from the committed iterate, and leaves the increment of the whole step.
fn remove_residual<B: Backend>(
    problem: &mut Equilibrium<B>,
    policy: Policy,
    watch: Watch,
) -> Result<(Convergence, Yielding)> {
    let (own, limits) =
        (problem.materials.clone(), Limits { iterations: 80, stalled: policy.stalled, ..Limits::FIXED_LOAD });
    if policy.is_normal {
        problem.use_materials(&own.iter().map(Material::with_normal_flow).collect::<Vec<_>>())?;
    }
    problem.closure.phase = Phase::Iterating;
    let (mut convergence, mut closing) = (Convergence::Failed, Yielding::default());
    for _ in 0..policy.steps {
        problem.backend.zero(&mut problem.increment)?;
        problem.forget_iterations(false)?;
        problem.evaluate()?;
        convergence = newton::solve(problem, limits, false, watch)?;
        let (history, increment) = problem.closure.done.as_mut().expect("the iterate was committed");
        let yielding = problem.body.commit(history, &problem.increment, true)?;
        closing = Yielding { work: closing.work + yielding.work, ..yielding };
        problem.backend.axpby(increment, 1.0, &[(1.0, &problem.increment)])?;
        problem.backend.copy(increment, &mut problem.increment)?;
        if convergence != Convergence::Failed {
            break;
        }
    }
    problem.use_materials(&own)?;
    Ok((convergence, closing))
}
