//! Full disks, damaged checkpoints, and folders that hold other people's files.
