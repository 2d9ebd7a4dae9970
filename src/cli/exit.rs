//! The program's exit codes.

use crate::analysis::Status;

pub const FAILED: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const STOPPED_SHORT: u8 = 3;
pub const INTERRUPTED: u8 = 130;

pub fn exit_code(status: Status) -> u8 {
    match status {
        Status::Completed => 0,
        Status::Collapsed | Status::NotConverged => STOPPED_SHORT,
        Status::Interrupted => INTERRUPTED,
    }
}
