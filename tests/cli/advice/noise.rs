//! The gate seldom takes noise for harm, and seldom misses real harm.
