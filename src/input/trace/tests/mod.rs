//! Whole files through the readers, checked by what their import says.

mod csv;
mod dump;
mod fuzz;
mod logs;
mod misreads;
mod slurm;
mod support;
