//! Linear solvers, written once for both back ends. They know operators, preconditioners and a near null space.

mod bicgstab;
mod cg;
mod deflation;
mod direct;
mod gathered;
mod gmres;
mod jacobi;
mod multigrid;
mod operator;
mod scalar;
mod settings;
mod solver;
mod system;

pub use multigrid::{Hierarchy, NearNullSpace};
pub use operator::{Blocks, Operator, SolveStats};
pub use scalar::ScalarSolver;
pub use settings::{Layout, Method, Preconditioning, Settings};
pub use solver::Solver;
