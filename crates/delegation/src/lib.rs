//! Delegation tokens: Creel's own, and those that apps bring.
