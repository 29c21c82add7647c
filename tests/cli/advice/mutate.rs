//! The gate fails a branch that hurts a team, and passes one that changes nothing.
