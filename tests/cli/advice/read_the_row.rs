//! Every label follows from the figures that are printed beside it.
