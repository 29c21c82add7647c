//! A discrete-event simulator of Kueue, the Kubernetes job queue.

mod model;
