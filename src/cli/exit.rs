//! The program's exit codes.

use crate::analysis::Status;

/// The machine failed, or a check did.
pub const FAILED: u8 = 1;
/// The deck, the mesh or an argument is wrong.
pub const BAD_INPUT: u8 = 2;
/// A stage collapsed or did not converge.
pub const STOPPED_SHORT: u8 = 3;
/// A signal stopped the run. Shells give SIGINT this code.
pub const INTERRUPTED: u8 = 130;

pub fn exit_code(status: Status) -> u8 {
    match status {
        Status::Completed => 0,
        Status::Collapsed | Status::NotConverged => STOPPED_SHORT,
        Status::Interrupted => INTERRUPTED,
    }
}
