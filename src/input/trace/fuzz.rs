//! Mutated files never panic a reader.
