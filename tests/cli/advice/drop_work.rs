//! Work that fails, never starts or is deactivated earns no praise.
