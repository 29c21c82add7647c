//! Holds the advice of `compare`, `tune` and the gate to what happens, over random clusters.
//! These tests read only what a user can read, and share no code with the product.

mod cut_a_run;
mod drop_work;
mod follow;
mod mutate;
mod noise;
mod printed;
mod random;
mod read_the_row;
mod read_the_run;
mod remove_the_cause;
mod soundness;
mod take_the_advice;
