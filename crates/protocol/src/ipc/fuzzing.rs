//! What must hold for any bytes that a peer sends, for the parsers that are private to IPC.

use bytes::{Bytes, BytesMut};
use creel_model::Protection;
use futures_util::FutureExt;
use tokio_util::codec::{Decoder, Encoder};

use super::frame::{Frame, FrameBuilder};
use super::headers::{Context, MethodHeader, RequestHeader, ResponseHeader, call_id};
use super::limits::LIMITS;
use super::sasl::Side;
use super::sasl::digest::{Challenge, respond};
use super::stream::Pieces;
use crate::wire::{Wire, pack};
use crate::{Caller, Result, Secret};

/// Each frame is read as every kind that there is. One that reads as a call can be passed on.
pub fn frames(mut input: &[u8]) {
    while let Some(Ok(Frame(bytes))) =
        Frame::read(&mut input, LIMITS.daemon.frame_bytes).now_or_never()
    {
        let frame = || Frame(bytes.clone());
        let _ = [Side::Client, Side::Server].map(|side| side.unframe(frame()));
        let _ = frame().next::<ResponseHeader>().map(|header| header.check());
        let mut opening = frame();
        let _ = opening.next::<RequestHeader>().and_then(|_| opening.next::<Context>());
        if let Some(call) = read_call(frame()) {
            let again = Frame::read(&mut &*write_call(call.clone()), usize::MAX).now_or_never();
            assert_eq!(again.and_then(|frame| read_call(frame.ok()?)), Some(call));
        }
    }
}

pub fn frame_examples() -> Vec<Vec<u8>> {
    let challenge = Challenge::new(&Protection::ALL).offer();
    let choice = super::headers::Sasl::choosing(&challenge, b"answer".into());
    let context = RequestHeader::new(call_id::CONTEXT, Bytes::new());
    vec![
        write_call((Some(Caller::User("ann".into())), "allocate".into(), "body".into())),
        FrameBuilder::new(&context).message(&Context::default()).finish(),
        Side::Client.frame(&choice),
        Side::Server.frame(&choice),
    ]
}

type Parts = (Option<Caller>, String, Bytes);

fn read_call(mut frame: Frame) -> Option<Parts> {
    let caller: Result<_> = frame.next::<RequestHeader>().ok()?.on_behalf_of.unpack();
    Some((caller.ok()?, frame.next::<MethodHeader>().ok()?.method, frame.next_bytes().ok()?))
}

fn write_call((caller, method, body): Parts) -> Vec<u8> {
    let header = RequestHeader { on_behalf_of: pack(caller), ..RequestHeader::default() };
    let method = MethodHeader { method, ..MethodHeader::default() };
    FrameBuilder::new(&header).message(&method).bytes(&body).finish()
}

/// No made-up answer passes, no challenge harms a client, and what is protected arrives unchanged
/// or not at all.
pub fn sasl(input: &[u8]) {
    let secret = Secret::new("secret");
    assert!(Challenge::new(&Protection::ALL).verify(input, &secret).is_err());
    let _ = respond(input, &secret.daemon_token(), "nonce");
    for level in [Protection::Integrity, Protection::Privacy] {
        let [_, mut server] = connect(level);
        assert!(!matches!(server.decode(&mut input.into()), Ok(Some(_))));

        let ([mut client, mut server], mut sent) = (connect(level), BytesMut::new());
        client.encode(input, &mut sent).expect("DIGEST-MD5 wraps anything");
        if let [place, flip, ..] = *input {
            let place = usize::from(place) % sent.len();
            sent[place] ^= flip;
        }
        if let Ok(Some(piece)) = server.decode(&mut sent) {
            assert!(input.starts_with(&piece));
        }
    }
}

pub fn sasl_examples() -> Vec<Vec<u8>> {
    let (offer, token) =
        (Challenge::new(&Protection::ALL).offer(), Secret::new("other").daemon_token());
    let (answer, ..) =
        respond(offer.challenge(), &token, "nonce").expect("the offer is Creel's own");
    let ([mut client, _], mut wrapped) = (connect(Protection::Privacy), BytesMut::new());
    client.encode(b"a call", &mut wrapped).expect("DIGEST-MD5 wraps anything");
    vec![offer.challenge().into(), answer.into(), wrapped.into()]
}

/// The client's and the server's end, after a handshake.
pub(super) fn connect(level: Protection) -> [Pieces; 2] {
    let (secret, levels) = (Secret::new("secret"), [level]);
    let challenge = Challenge::new(&levels);
    let answered = respond(challenge.offer().challenge(), &secret.daemon_token(), "nonce");
    let (answer, _, client) = answered.expect("the offer is Creel's own");
    let (.., server) = challenge.verify(answer.as_bytes(), &secret).expect("the answer is right");
    [(client, Side::Client), (server, Side::Server)]
        .map(|(layer, side)| Pieces::new(layer.expect("the level has a layer"), side))
}
