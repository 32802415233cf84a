//! Kerberos through the system's GSSAPI library.
