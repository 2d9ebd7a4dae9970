//! Newton's method for the heads of seepage, with a free surface and faces that seep.
//!
//! The back end finds the flows between corners, and solves with their Jacobian. Which corners are held is decided
//! here, afresh in each iteration: those of an outlet while water leaves, and any that has run dry.

use super::storage::Storing;
use crate::analysis::equilibrium::Iterations;
use crate::analysis::linear_system;
use crate::analysis::newton::{Convergence, Watch};
use crate::analysis::pores::conductance;
use crate::backend::{Backend, CellPores, SeepNode};
use crate::error::Result;
use crate::linear::ScalarSolver;
use crate::model::{Condition, Model, Space, Stage, corners_of};
use crate::profile::{Phase, Profile};

/// A solve may lose this share of the flow through the ground, and leave each head wrong by this share of their range.
const TOLERANCE: f64 = 1e-8;
/// Rounding leaves a head in doubt by this share of the largest.
const ROUNDING: f64 = 1e-15;
const MAX_ITERATIONS: usize = 400;
/// After so many iterations with no new least residual, a dry corner that turns back goes only half as far.
const PATIENCE: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// No porous ground has the corner.
    Absent,
    Free,
    /// Its head is this one.
    Fixed(f64),
    Outlet,
}

pub struct Surface<'a, B: Backend> {
    backend: &'a B,
    profile: &'a Profile,
    corners: &'a Space,
    conductance: B::Matrix,
    solver: ScalarSolver<'a, B>,
    /// The nodes and their flows, on the back end.
    vectors: [B::Vector; 2],
    /// Heights and heads count from a level within the ground, so that they keep their digits.
    pub nodes: Vec<SeepNode>,
    pub datum: f64,
    pub roles: Vec<Role>,
    /// The conductance of each corner in wet ground.
    pub conductances: Vec<f64>,
    /// The rate at which water is brought to each corner.
    pub sources: Vec<f64>,
    /// The further rate that each needs for its balance. Where it is held, that is what enters there.
    pub residual: Vec<f64>,
    /// The rate at which all the ground takes water into store.
    pub stored: f64,
    /// The model's size, or the span of its heads if that is more.
    range: f64,
    pub iterations: Iterations,
}

impl<'a, B: Backend> Surface<'a, B> {
    pub fn new(
        backend: &'a B,
        model: &'a Model,
        stage: &Stage,
        pores: &[CellPores],
        profile: &'a Profile,
    ) -> Result<Self> {
        let (domain, corners, flow) = (&model.domain, model.domain.corners(), &stage.flow);
        let (conductance, [low, high]) =
            (conductance(backend, domain, stage, pores)?, domain.mesh.bounds().map(|own| own[domain.up]));
        let (datum, count) = (0.5 * (low + high), corners.node_of_row.len());
        let heights: Vec<f64> =
            corners.node_of_row.iter().map(|&node| domain.mesh.points[node as usize][domain.up] - datum).collect();
        let (matrix, rounding) = (backend.download_matrix(&conductance)?, domain.mesh.tolerance());
        let measure = |row: usize| {
            let joined = matrix.pattern.range(row).filter(|&entry| matrix.values[entry] < 0.0);
            [
                joined.map(|entry| heights[row] - heights[matrix.pattern.columns[entry] as usize]).fold(0.0, f64::max),
                matrix.diagonal::<1>(row)[0][0],
            ]
        };
        let mut measures: Vec<[f64; 2]> = (0..count).map(measure).collect();
        drop(matrix);
        corners.exchange(&mut measures);

        let mut roles: Vec<Role> = corners_of(domain, &flow.cells)
            .into_iter()
            .map(|is_wet| if is_wet { Role::Free } else { Role::Absent })
            .collect();
        let mut range = high - low;
        for boundary in &flow.boundaries {
            for row in boundary.rows.iter().map(|&row| row as usize) {
                roles[row] = match (&boundary.condition, roles[row]) {
                    (Condition::Head(level), Role::Fixed(other)) => Role::Fixed(other.max(level - datum)),
                    (Condition::Head(level), _) if level - datum >= heights[row] - rounding => {
                        Role::Fixed((level - datum).max(heights[row]))
                    }
                    (Condition::Head(_) | Condition::Outlet, Role::Free) => Role::Outlet,
                    (_, role) => role,
                };
            }
            if let Condition::Head(level) = boundary.condition {
                range = range.max(level - low);
            }
        }
        Ok(Self {
            backend,
            profile,
            corners,
            conductance,
            solver: ScalarSolver::new(
                backend,
                &corners.pattern,
                domain.dim(),
                linear_system::settings(&model.deck.solver),
                profile,
            )?,
            vectors: [backend.vector(count * size_of::<SeepNode>() / size_of::<f64>())?, backend.vector(2 * count)?],
            nodes: heights
                .iter()
                .zip(&measures)
                .map(|(&height, &[drop, _])| SeepNode { head: height, height, drop, ..SeepNode::default() })
                .collect(),
            datum,
            roles,
            conductances: measures.iter().map(|own| own[1]).collect(),
            sources: vec![0.0; count],
            residual: vec![0.0; count],
            stored: 0.0,
            range,
            iterations: Iterations::default(),
        })
    }

    /// Starts from these pressure heads, as far as each corner's role allows.
    pub fn start_from(&mut self, pressure_heads: impl Iterator<Item = f64>) {
        for ((node, role), pressure_head) in self.nodes.iter_mut().zip(&self.roles).zip(pressure_heads) {
            node.head = match *role {
                Role::Fixed(head) => head,
                Role::Outlet => node.height + pressure_head.clamp(-node.drop, 0.0),
                Role::Free | Role::Absent => node.height + pressure_head.max(-node.drop),
            };
        }
    }

    pub fn pressure_heads(&self) -> impl Iterator<Item = f64> {
        self.nodes.iter().map(|node| node.head - node.height)
    }

    /// Finds the flow out of each corner and the Jacobian. Returns the rows of [`crate::backend::Porous::seep`].
    fn seep(&mut self) -> Result<Vec<f64>> {
        let (backend, [nodes, flows]) = (self.backend, &mut self.vectors);
        let work = || {
            backend.upload(bytemuck::cast_slice(&self.nodes), nodes)?;
            backend.seep(&self.conductance, nodes, flows, &mut self.solver.matrix)?;
            backend.download(flows)
        };
        self.profile.time(Phase::Assembly, 0.0, || backend.synchronize(), work)
    }

    /// Finds the residual, and which corners are held. Returns the residual as a multiple of the tolerance.
    fn evaluate(&mut self, storing: Option<&Storing>) -> Result<f64> {
        let (flows, ranks, owned) = (self.seep()?, self.corners.pattern.ranks(), self.corners.owned_rows());
        let doubt =
            ROUNDING * ranks.max(self.nodes[..owned].iter().fold(self.range, |most, node| most.max(node.head.abs())));
        let (mut lost, mut through, mut stored, mut worst) = (0.0, 0.0, 0.0, 0.0f64);
        let mut states = vec![[0.0; 2]; self.nodes.len()];
        for (row, node) in self.nodes[..owned].iter().enumerate() {
            let rate = storing.map_or(0.0, |own| own.rate(row, node));
            let residual = flows[2 * row] + rate - self.sources[row];
            let is_dry = node.head <= node.height - node.drop && residual > 0.0;
            let is_free = match self.roles[row] {
                Role::Absent | Role::Fixed(_) => false,
                Role::Outlet if node.head >= node.height && residual <= 0.0 => false,
                Role::Free | Role::Outlet => !is_dry,
            };
            (self.residual[row], states[row]) =
                (residual, [is_free.into(), storing.map_or(0.0, |own| own.slope(row, node, residual > 0.0))]);
            (through, stored) = (through + rate.abs() + self.sources[row].abs(), stored + rate);
            if is_free {
                // Unlike `max`, `clamp` keeps a value that is not a number.
                lost += (residual.abs() - doubt * (self.conductances[row] + states[row][1])).clamp(0.0, f64::INFINITY);
                worst = worst.max(residual.abs() / (self.conductances[row] + states[row][1]));
            } else {
                through += residual.abs();
            }
        }
        self.corners.exchange(&mut states);
        self.nodes
            .iter_mut()
            .zip(states)
            .for_each(|(node, [free, storing])| (node.free, node.storing) = (free, storing));
        let [lost, through, stored] = ranks.sums([lost, through, stored]);
        self.stored = stored;
        let whole = if lost == 0.0 { 0.0 } else { lost / (through + lost) };
        Ok(if lost.is_finite() { whole.max(ranks.max(worst) / self.range) / TOLERANCE } else { f64::NAN })
    }

    /// Returns Newton's change of each head.
    fn find_change(&mut self, tolerance: f64) -> Result<Option<Vec<f64>>> {
        let flows = self.seep()?;
        let smooth: Vec<bool> =
            self.nodes.iter().zip(flows.as_chunks::<2>().0).map(|(node, own)| node.free * own[1] > 0.0).collect();
        self.solver.refresh(false, Some(&smooth))?;
        let b: Vec<f64> = self.nodes.iter().zip(&self.residual).map(|(node, residual)| -node.free * residual).collect();
        let (mut change, outcome) = self.solver.solve(&b, tolerance)?;
        self.corners.exchange(&mut change);
        (self.iterations.newton, self.iterations.linear) =
            (self.iterations.newton + 1, self.iterations.linear + outcome.iterations);
        Ok(outcome.residual.is_finite().then_some(change))
    }

    /// Marks the corners that are wet. Each time that one has dried, it must lie deeper to be wet again, so that this settles.
    fn mark_wet(&mut self, dryings: &mut [i32]) {
        for ((node, dryings), role) in self.nodes.iter_mut().zip(dryings).zip(&self.roles) {
            let (depth, rounding) = (node.head - node.height, TOLERANCE * self.range);
            let margin = if *dryings < 2 { 0.0 } else { node.drop.max(1e-3 * self.range) * 2f64.powi(*dryings - 4) };
            // A corner at the very base is at no pressure even when it is dry.
            let least = if node.drop > 0.0 || *role != Role::Free { -rounding } else { rounding };
            let is_wet = depth >= least + if node.wet > 0.0 { 0.0 } else { margin };
            *dryings += i32::from(node.wet > 0.0 && !is_wet);
            node.wet = is_wet.into();
        }
    }

    /// Iterates from the present heads. Without `storing`, the flow is steady.
    pub fn solve(&mut self, storing: Option<&Storing>, watch: Watch) -> Result<Convergence> {
        let (ranks, count) = (self.corners.pattern.ranks(), self.nodes.len());
        let (mut last_changes, mut reaches) = (vec![0.0f64; count], vec![f64::INFINITY; count]);
        let (mut moved, mut record, mut dryings) = (f64::INFINITY, (f64::INFINITY, 0), vec![0; count]);
        self.nodes.iter_mut().for_each(|node| node.wet = 0.0);
        self.solver.restart();
        for iteration in 0..MAX_ITERATIONS {
            self.mark_wet(&mut dryings);
            let residual = self.evaluate(storing)?;
            // Tight ground around an open lens shows in the change alone.
            if residual <= 1.0 && moved <= 100.0 * TOLERANCE * self.range {
                return Ok(Convergence::Converged);
            }
            if !watch(iteration, residual * TOLERANCE)? {
                return Ok(Convergence::Interrupted);
            }
            if residual < 0.9 * record.0 {
                record = (residual, iteration);
            }
            // While the free surface still moves far, a close solve is wasted.
            let tolerance = (residual * TOLERANCE).clamp(1e-4, 1e-2);
            let Some(changes) = self.find_change(tolerance)?.filter(|_| residual.is_finite()) else { break };
            let is_stuck = iteration >= record.1 + PATIENCE;
            let mut furthest = 0.0f64;
            for (row, node) in self.nodes.iter_mut().enumerate().filter(|(_, node)| node.free > 0.0) {
                let turns_back = is_stuck && changes[row] * last_changes[row] < 0.0 && node.head <= node.height;
                reaches[row] = if turns_back { 0.5 * last_changes[row].abs() } else { 1.3 * reaches[row] };
                // A dry corner has few edges to give water through, so its change can be wild.
                let is_capped = self.roles[row] == Role::Outlet || node.head < node.height;
                let highest = if is_capped { node.height } else { f64::INFINITY };
                let change = (node.head + changes[row]).clamp(node.height - node.drop, highest) - node.head;
                let reach = reaches[row].max(1e-4 * node.drop);
                let head = if change.abs() <= reach || node.head > node.height {
                    node.head + changes[row]
                } else {
                    node.head + reach.copysign(change)
                };
                let head = head.clamp(node.height - node.drop, highest);
                (last_changes[row], node.head, furthest) = (head - node.head, head, furthest.max(change.abs()));
            }
            moved = ranks.max(furthest);
        }
        Ok(Convergence::Failed)
    }
}
