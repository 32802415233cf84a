//! The C interface of RFC 2744, as owned values. All of this crate's `unsafe` is here.
//!
//! Every call passes handles that the library made and that are not yet released, buffers that
//! outlive the call, and null only where the RFC allows it. Each handle has one owner.
#![expect(unsafe_code, reason = "GSSAPI is a C library")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

use crate::{Error, Result};

/// MIT's, then Heimdal's.
const LIBRARIES: [&str; 2] = ["libgssapi_krb5.so.2", "libgssapi.so.3"];

pub(crate) const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
pub(crate) const SPNEGO: &[u8] = b"\x2b\x06\x01\x05\x05\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
const SERVICE_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04";

const COMPLETE: u32 = 0;
const CONTINUE_NEEDED: u32 = 1;
const KDC_UNREACHABLE: u32 = (-1_765_328_228_i32).cast_unsigned();
/// Mutual authentication, replay and sequence detection, confidentiality and integrity.
const WANTED_FLAGS: u32 = 2 | 4 | 8 | 16 | 32;

type Handle = *mut c_void;

#[repr(C)]
struct Buffer(usize, *const u8);
#[repr(C)]
struct Oid(u32, *const u8);
#[repr(C)]
struct OidSet(usize, *const Oid);
#[repr(C)]
struct Setting(*const c_char, *const c_char);
#[repr(C)]
struct Settings(u32, *const Setting);

/// Declares each function without its first argument, the minor status, and with a [`Status`].
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)+) => {$(
        #[allow(clippy::too_many_arguments)]
        unsafe fn $name($($argument: $type),*) -> Result<Status> {
            type Function = unsafe extern "C" fn(*mut u32, $($type),*) -> u32;
            static FUNCTION: LazyLock<Result<Function>> = LazyLock::new(|| {
                let found = unsafe { library()?.get::<Function>(stringify!($name)) };
                found.map(|function| *function).map_err(|_| lacking(stringify!($name)))
            });
            let mut minor = 0;
            let major = unsafe { FUNCTION.clone()?(&mut minor, $($argument),*) };
            Ok(Status { major, minor })
        }
    )+};
}

functions! {
    gss_import_name(text: *const Buffer, kind: *const Oid, name: *mut Handle);
    gss_canonicalize_name(name: Handle, mechanism: *const Oid, whole: *mut Handle);
    gss_display_name(name: Handle, text: *mut Buffer, kind: *mut *const Oid);
    gss_acquire_cred_from(
        name: Handle, seconds: u32, mechanisms: *const OidSet, usage: c_int, from: *const Settings,
        credential: *mut Handle, got: *mut Handle, lifetime: *mut u32
    );
    gss_init_sec_context(
        credential: Handle, context: *mut Handle, target: Handle, mechanism: *const Oid, flags: u32,
        seconds: u32, bindings: Handle, input: *const Buffer, got: *mut Handle, output: *mut Buffer,
        got_flags: *mut u32, lifetime: *mut u32
    );
    gss_accept_sec_context(
        context: *mut Handle, credential: Handle, input: *const Buffer, bindings: Handle,
        peer: *mut Handle, mechanism: *mut Handle, output: *mut Buffer, flags: *mut u32,
        lifetime: *mut u32, delegated: *mut Handle
    );
    gss_wrap(
        context: Handle, encrypt: c_int, quality: u32, input: *const Buffer, encrypted: *mut c_int,
        output: *mut Buffer
    );
    gss_unwrap(
        context: Handle, input: *const Buffer, output: *mut Buffer, encrypted: *mut c_int,
        quality: *mut u32
    );
    gss_display_status(
        code: u32, kind: c_int, mechanism: *const Oid, more: *mut u32, text: *mut Buffer
    );
    gss_release_buffer(buffer: *mut Buffer);
    gss_release_name(name: *mut Handle);
    gss_release_cred(credential: *mut Handle);
    gss_delete_sec_context(context: *mut Handle, output: *mut Buffer);
}

fn library() -> Result<&'static Library> {
    static LIBRARY: LazyLock<Option<Library>> =
        LazyLock::new(|| LIBRARIES.iter().find_map(|name| unsafe { Library::new(*name) }.ok()));
    LIBRARY.as_ref().ok_or_else(|| {
        Error::new(format!(
            "Kerberos needs {}, and neither loads; install the package libgssapi-krb5-2 (Debian) \
             or krb5-libs (Red Hat)",
            LIBRARIES.join(" or ")
        ))
    })
}

fn lacking(function: &str) -> Error {
    Error::new(format!("this GSSAPI library has no {function}; install MIT's, 1.11 or later"))
}

struct Status {
    major: u32,
    minor: u32,
}

impl Status {
    /// A replayed or reordered message has only a warning bit set, and fails too.
    fn check(self) -> Result<()> {
        if self.major == COMPLETE {
            return Ok(());
        }
        let (code, kind) = if self.minor == 0 { (self.major, 1) } else { (self.minor, 2) };
        let mut text = Output::new();
        unsafe { gss_display_status(code, kind, null(), &mut 0, &mut text.0) }?;
        Err(Error { message: text.to_text(), is_outage: self.minor == KDC_UNREACHABLE })
    }
}

fn buffer(bytes: &[u8]) -> Buffer {
    Buffer(bytes.len(), bytes.as_ptr())
}

fn oid(bytes: &'static [u8]) -> Oid {
    Oid(bytes.len() as u32, bytes.as_ptr())
}

/// A buffer that the library fills.
struct Output(Buffer);

impl Output {
    fn new() -> Self {
        Self(Buffer(0, null()))
    }

    fn to_vec(&self) -> Vec<u8> {
        let Buffer(length, start) = self.0;
        if start.is_null() {
            vec![]
        } else {
            unsafe { std::slice::from_raw_parts(start, length) }.into()
        }
    }

    fn to_text(&self) -> String {
        String::from_utf8_lossy(&self.to_vec()).into()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = unsafe { gss_release_buffer(&mut self.0) };
    }
}

pub(crate) struct Name(Handle);

impl Name {
    /// `service/host@REALM`, taken as it is.
    pub fn principal(text: &str) -> Result<Self> {
        Self::import(text, PRINCIPAL_NAME)
    }

    /// `service@host`, or `service` on any host.
    pub fn service(text: &str) -> Result<Self> {
        Self::import(text, SERVICE_NAME)
    }

    fn import(text: &str, kind: &'static [u8]) -> Result<Self> {
        let mut name = Self(null_mut());
        unsafe { gss_import_name(&buffer(text.as_bytes()), &oid(kind), &mut name.0) }?.check()?;
        Ok(name)
    }

    /// With the default realm, if it has none.
    pub fn completed(&self) -> Result<Self> {
        let mut whole = Self(null_mut());
        unsafe { gss_canonicalize_name(self.0, &oid(KERBEROS), &mut whole.0) }?.check()?;
        Ok(whole)
    }

    /// Fails for an anonymous name, and for that of another mechanism, such as NTLM.
    pub fn to_principal(&self) -> Result<String> {
        let (mut text, mut kind) = (Output::new(), null());
        unsafe { gss_display_name(self.0, &mut text.0, &mut kind) }?.check()?;
        let kind = unsafe { kind.as_ref() }
            .map(|kind| unsafe { std::slice::from_raw_parts(kind.1, kind.0 as usize) });
        let principal =
            String::from_utf8(text.to_vec()).ok().filter(|_| kind == Some(PRINCIPAL_NAME));
        principal
            .ok_or_else(|| Error::new(format!("{:?} is no Kerberos principal", text.to_text())))
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        let _ = unsafe { gss_release_name(&mut self.0) };
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Usage {
    Initiate = 1,
    Accept = 2,
}

pub(crate) struct Credential(Handle);

impl Credential {
    /// Whatever `kinit` left.
    pub fn ambient() -> Self {
        Self(null_mut())
    }

    /// `from` says where the keys and tickets are, with names such as `keytab` and `ccache`.
    pub fn acquire(
        name: Option<&Name>,
        usage: Usage,
        mechanisms: &[&'static [u8]],
        from: &[(&CStr, CString)],
    ) -> Result<Self> {
        let oids: Vec<_> = mechanisms.iter().copied().map(oid).collect();
        let from: Vec<_> =
            from.iter().map(|(key, it)| Setting(key.as_ptr(), it.as_ptr())).collect();
        let (oids, from) =
            (OidSet(oids.len(), oids.as_ptr()), Settings(from.len() as u32, from.as_ptr()));
        let (name, mut own) = (name.map_or(null_mut(), |name| name.0), Self(null_mut()));
        let (usage, for_ever) = (usage as c_int, u32::MAX);
        unsafe {
            gss_acquire_cred_from(
                name,
                for_ever,
                &oids,
                usage,
                &from,
                &mut own.0,
                null_mut(),
                null_mut(),
            )
        }?
        .check()?;
        Ok(own)
    }
}

impl Drop for Credential {
    fn drop(&mut self) {
        let _ = unsafe { gss_release_cred(&mut self.0) };
    }
}

/// The keys that two peers share.
pub struct Context(Handle);

// A handle is tied to no thread, and `&mut self` keeps two from using it at once.
unsafe impl Send for Context {}
unsafe impl Send for Credential {}
unsafe impl Send for Name {}

impl Context {
    pub(crate) fn new() -> Self {
        Self(null_mut())
    }

    /// One step of the client's side. Gives the token to send, and whether the server is proven.
    pub(crate) fn initiate(
        &mut self,
        own: &Credential,
        target: &Name,
        mechanism: &'static [u8],
        input: &[u8],
    ) -> Result<(Vec<u8>, bool)> {
        let (mechanism, input, mut output) = (oid(mechanism), buffer(input), Output::new());
        #[rustfmt::skip]
        let status = unsafe {
            gss_init_sec_context(
                own.0, &mut self.0, target.0, &mechanism, WANTED_FLAGS, 0, null_mut(), &input,
                null_mut(), &mut output.0, null_mut(), null_mut(),
            )
        }?;
        match status.major {
            CONTINUE_NEEDED => Ok((output.to_vec(), false)),
            _ => status.check().map(|()| (output.to_vec(), true)),
        }
    }

    /// The server's side, which for Kerberos is one step. Gives the peer and the token to send.
    pub(crate) fn accept(own: &Credential, input: &[u8]) -> Result<(Self, Name, Vec<u8>)> {
        let (mut context, mut peer, mut output) = (Self::new(), Name(null_mut()), Output::new());
        #[rustfmt::skip]
        let status = unsafe {
            gss_accept_sec_context(
                &mut context.0, own.0, &buffer(input), null_mut(), &mut peer.0, null_mut(),
                &mut output.0, null_mut(), null_mut(), null_mut(),
            )
        }?;
        match status.major {
            CONTINUE_NEEDED => Err(Error::new("it does not start with a Kerberos ticket")),
            _ => status.check().map(|()| (context, peer, output.to_vec())),
        }
    }

    /// Signs a message, and encrypts it if asked to.
    pub fn wrap(&mut self, message: &[u8], encrypt: bool) -> Result<Vec<u8>> {
        let (input, mut encrypted, mut output) = (buffer(message), 0, Output::new());
        unsafe { gss_wrap(self.0, encrypt.into(), 0, &input, &mut encrypted, &mut output.0) }?
            .check()?;
        as_private_as_asked(&output, encrypted, encrypt)
    }

    /// Fails for a message that is altered, replayed, out of order, or plain though it must not be.
    pub fn unwrap(&mut self, token: &[u8], must_be_encrypted: bool) -> Result<Vec<u8>> {
        let (input, mut encrypted, mut output) = (buffer(token), 0, Output::new());
        unsafe { gss_unwrap(self.0, &input, &mut output.0, &mut encrypted, null_mut()) }?
            .check()?;
        as_private_as_asked(&output, encrypted, must_be_encrypted)
    }
}

fn as_private_as_asked(output: &Output, encrypted: c_int, asked: bool) -> Result<Vec<u8>> {
    match asked && encrypted == 0 {
        true => Err(Error::new("a message is not encrypted, though privacy was agreed")),
        false => Ok(output.to_vec()),
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let _ = unsafe { gss_delete_sec_context(&mut self.0, null_mut()) };
    }
}
