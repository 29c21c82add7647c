//! What the readers' tests share.
