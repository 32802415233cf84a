//! Whether certificates are usable, and for how much longer.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use creel_config::Config;
use creel_daemon::http::Tls;
use rustls::client::verify_server_name;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;
use x509_parser::certificate::Validity;
use x509_parser::parse_x509_certificate;
use x509_parser::time::ASN1Time;

use super::Host;
use super::network::dialled_name;
use crate::commands::doctor::finding::{Verdict, failure, ok, warning};

const NOTICE_DAYS: i64 = 30;

pub(super) fn check(host: &Host) -> Vec<Verdict> {
    let Config { tls, store, .. } = &host.config;
    let of_store = [&store.tls_certificate_file, &store.tls_ca_file].map(Option::as_deref);
    let of_store = of_store.map(|file| file.filter(|_| host.uses_zookeeper()));
    let chains = [tls.identity().map(|(chain, _)| chain), of_store[0]].into_iter().flatten();
    let authorities = [tls.ca_file.as_deref(), of_store[1]].into_iter().flatten();
    // A chain is as good as its first link to expire, and a list of authorities as its last.
    let chains = chains.map(|file| lifetime(file, <[_]>::first));
    let mut verdicts: Vec<_> =
        chains.chain(authorities.map(|file| lifetime(file, <[_]>::last))).collect();
    if let Some(identity @ (chain, _)) = tls.identity()
        && let Ok(certificates) = read(chain)
    {
        let fix =
            "set `tls.key-file` to this certificate's key, which the daemon's account must read";
        verdicts.extend(Tls::load(identity).err().map(|cause| failure(cause, fix)));
        let name = dialled_name(host);
        verdicts.extend((!covers(&certificates[0], &name)).then(|| {
            warning(
                format!(
                    "{} does not cover {name}, the name that this host goes by",
                    chain.display()
                ),
                "issue one whose subjectAltName has every name that others dial",
            )
        }));
    }
    verdicts
}

fn read(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    // The parser's own errors are left out, since they can quote a key in the same file.
    let all =
        CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    ensure!(!all.is_empty(), "{} holds no PEM certificate", file.display());
    Ok(all)
}

/// Ordered by their ends.
fn validities(file: &Path) -> Result<Vec<Validity>> {
    let of_one =
        |der: &CertificateDer| Some(parse_x509_certificate(der).ok()?.1.validity().clone());
    let all: Option<Vec<_>> = read(file)?.iter().map(of_one).collect();
    let mut all = all.with_context(|| format!("{} has a damaged certificate", file.display()))?;
    all.sort_by_key(|validity| validity.not_after);
    Ok(all)
}

fn lifetime(file: &Path, decisive: fn(&[Validity]) -> Option<&Validity>) -> Verdict {
    match validities(file).and_then(|all| decisive(&all).cloned().context("it is empty")) {
        Ok(validity) => judge(file, &validity, ASN1Time::now()),
        Err(cause) => {
            failure(cause, "put the PEM certificates there, for the daemon's account to read")
        }
    }
}

fn judge(file: &Path, Validity { not_before, not_after }: &Validity, now: ASN1Time) -> Verdict {
    let (shown, renew) = (file.display(), "replace it with a new one");
    match (*not_after - now).map(|left| left.whole_days()) {
        _ if now < *not_before => {
            failure(format!("{shown} is not valid until {not_before}"), "check this host's clock")
        }
        None => failure(format!("{shown} expired on {not_after}"), renew),
        Some(..NOTICE_DAYS) => warning(format!("{shown} expires on {not_after}"), renew),
        Some(days) => ok(format!("{shown} is good for {days} more days")),
    }
}

fn covers(certificate: &CertificateDer, name: &str) -> bool {
    match (ParsedCertificate::try_from(certificate), ServerName::try_from(name)) {
        (Ok(certificate), Ok(name)) => verify_server_name(&certificate, &name).is_ok(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::doctor::finding::Level;

    #[test]
    fn a_certificate_draws_a_warning_a_month_before_it_fails() {
        let day = |number: i64| ASN1Time::from_timestamp(number * 86_400).unwrap();
        let validity = Validity { not_before: day(10), not_after: day(100) };
        let levels =
            [9, 10, 70, 71, 101].map(|now| judge("a.pem".as_ref(), &validity, day(now)).level);
        assert_eq!(levels, [Level::Failure, Level::Ok, Level::Ok, Level::Warning, Level::Failure]);
    }
}
