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

/// The iterations before a stage's first closure, and before a later one.
const WAITS: [usize; 2] = [12, 3];
/// A closure starts where it is expected to do this share of the step's frictional work.
const AIM: f64 = 0.01;
/// Past this many iterations the aim widens, since the step is then unlikely to end by itself.
const LONG: f64 = 10.0;
/// No closure starts above this relative residual.
const LARGEST_RESIDUAL: f64 = 1e-2;

/// How a closure lets the ground flow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// All flow is associated, so the closure is one more convex step.
    Convex,
    /// Flow follows the normal for the closure alone, which makes it convex. It has an equilibrium at any movement.
    Normal,
    /// Each law is kept. Under forces, flow along the normal could carry a load at which the ground has collapsed.
    Own,
}

impl Route {
    fn of<B: Backend>(problem: &Equilibrium<B>) -> Self {
        match problem.materials.iter().any(|own| own.traits.is_non_associated) {
            false => Self::Convex,
            true if problem.criterion.is_displaced => Self::Normal,
            true => Self::Own,
        }
    }

    /// Returns the relative residual below which a stage's first closure starts.
    fn first_residual(self) -> f64 {
        if self == Self::Convex { 1e-3 } else { 3e-3 }
    }

    /// Returns the most that closures may do of a stage's frictional work.
    fn share(self) -> f64 {
        if self == Self::Convex { 0.05 } else { 0.02 }
    }

    /// Returns the most work that the residual may have done in the step, over the frictional work.
    /// An iterate with more has run away along a mechanism. Under forces, that adds up over the stage.
    fn most_overshoot(self, account: &Account) -> f64 {
        match self {
            Self::Convex => f64::INFINITY,
            Self::Normal => 0.03,
            Self::Own => 0.006 - account.overshoot,
        }
    }

    /// Returns how many steps the closure may take, and the limits of each.
    fn steps(self) -> (usize, Limits) {
        let (steps, stalled) = if self == Self::Own { (3, 4) } else { (1, 10) };
        (steps, Limits { iterations: 40, stalled, ..Limits::FIXED_LOAD })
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
}

impl Account {
    fn is_due(&self, route: Route, iterations: usize, residual: f64) -> bool {
        let aim = AIM * (iterations as f64 / LONG).max(1.0).powi(2);
        match self.gain {
            None => iterations >= WAITS[0] && residual < route.first_residual(),
            Some(gain) => iterations >= WAITS[1] && residual < LARGEST_RESIDUAL && gain * residual < aim,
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
    pub account: Account,
}

impl<B: Backend> Closure<B> {
    pub fn new() -> Self {
        Self { done: None, phase: Phase::Idle, account: Account::default() }
    }

    /// Returns the history that the closure starts from, while it iterates.
    pub fn history(&self) -> Option<&History<B::Vector>> {
        self.done.as_ref().filter(|_| matches!(self.phase, Phase::Iterating)).map(|(history, _)| history)
    }

    /// Says whether the step that waits for its commit was closed.
    pub fn has_closed(&self) -> bool {
        matches!(self.phase, Phase::Closed(..))
    }

    pub fn abandon(&mut self) {
        self.phase = Phase::Idle;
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
    let (route, residual, account) = (Route::of(problem), problem.relative_residual(), problem.closure.account);
    if !matches!(problem.closure.phase, Phase::Idle) || !account.is_due(route, iterations, residual) {
        return Ok(None);
    }
    let (first_work, overshoot) = commit_iterate(problem)?;
    if first_work == 0.0 || overshoot >= route.most_overshoot(&account) {
        return Ok(None);
    }
    let mut iterate = problem.backend.vector(problem.domain.unknowns())?;
    problem.backend.copy(&problem.increment, &mut iterate)?;
    let (convergence, closing) = remove_residual(problem, route, watch)?;

    let (work, spent) = (first_work + closing.work, account.spent + closing.work);
    let is_closed = convergence == Convergence::Converged && spent <= route.share() * (account.work + first_work);
    let share = (closing.work / first_work).max(if is_closed { 0.0 } else { route.share() });
    problem.closure.account.gain = Some(share / residual);
    if is_closed {
        let account = Account { spent, overshoot: account.overshoot + overshoot, ..problem.closure.account };
        problem.closure.phase = Phase::Closed(Yielding { work, ..closing }, account);
    } else {
        problem.backend.copy(&iterate, &mut problem.increment)?;
        problem.restart(false)?;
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
    for (from, to) in problem.solution.history.arrays().into_iter().zip(history.arrays_mut()) {
        backend.copy(from, to)?;
    }
    let work = problem.body.commit(history, &problem.increment, false)?.work;
    problem.body.rotate(&problem.increment, Toward::Unknowns, increment)?;
    let overshoot = backend.dot(&problem.residual, increment)?.abs() / work;
    backend.copy(&problem.increment, increment)?;
    Ok((work, overshoot))
}

/// Takes steps with no load from the committed iterate, and leaves the increment of the whole step.
fn remove_residual<B: Backend>(
    problem: &mut Equilibrium<B>,
    route: Route,
    watch: Watch,
) -> Result<(Convergence, Yielding)> {
    let (own, (steps, limits)) = (problem.materials.clone(), route.steps());
    if route == Route::Normal {
        problem.use_materials(&own.iter().map(Material::with_normal_flow).collect::<Vec<_>>())?;
    }
    problem.closure.phase = Phase::Iterating;
    let (mut convergence, mut closing) = (Convergence::Failed, Yielding::default());
    for _ in 0..steps {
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
