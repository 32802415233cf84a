//! A connection's bytes. Under integrity or privacy they travel in pieces, each wrapped by SASL and
//! sent as a frame of its own, with no regard for the frames inside.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio_util::codec::{Decoder, Encoder, Framed};
use tokio_util::either::Either;
use tokio_util::io::{SinkWriter, StreamReader};

use super::frame::{Frame, invalid};
use super::handshake::Failure;
use super::headers::{Sasl, sasl_state};
use super::limits::MAX_REPLY_FRAME;
use super::sasl::{Layer, Side};

/// Leaves room for the wrapping, within the 64 KiB that peers ask for.
const PIECE_BYTES: usize = 60 << 10;
/// Java wraps a large request in one piece, whatever size was agreed.
const MAX_REQUEST_PIECE: usize = 9 << 20;

pub(super) type Socket = BufReader<TcpStream>;
pub(super) type Stream =
    Either<Socket, Box<SinkWriter<StreamReader<Framed<Socket, Pieces>, Bytes>>>>;

pub(super) fn protect(socket: Socket, layer: Option<Layer>, side: Side) -> Stream {
    let Some(layer) = layer else { return Either::Left(socket) };
    let pieces = Framed::new(socket, Pieces { layer, side });
    Either::Right(Box::new(SinkWriter::new(StreamReader::new(pieces))))
}

pub(super) struct Pieces {
    pub layer: Layer,
    pub side: Side,
}

impl Encoder<&[u8]> for Pieces {
    type Error = io::Error;

    fn encode(&mut self, bytes: &[u8], output: &mut BytesMut) -> io::Result<()> {
        for piece in bytes.chunks(PIECE_BYTES) {
            let wrapped = Sasl::carrying(sasl_state::WRAP, self.layer.wrap(piece)?);
            output.extend_from_slice(&self.side.frame(&wrapped));
        }
        Ok(())
    }
}

impl Decoder for Pieces {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let Some((length, rest)) = input.split_first_chunk() else { return Ok(None) };
        let length = u32::from_be_bytes(*length) as usize;
        let limit = if self.side == Side::Server { MAX_REQUEST_PIECE } else { MAX_REPLY_FRAME };
        if length > limit {
            return Err(invalid(format!("a frame of {length} bytes is over the limit of {limit}")));
        }
        if rest.len() < length {
            return Ok(None);
        }
        input.advance(size_of::<u32>());
        match self.side.unframe(Frame(input.split_to(length).freeze())) {
            Ok(sasl) if sasl.state == sasl_state::WRAP => {
                Ok(Some(self.layer.unwrap(sasl.token())?.into()))
            }
            Err(Failure::Refused(unsigned)) => Err(invalid(unsigned)),
            _ => Err(invalid("a frame lacks the protection that was agreed")),
        }
    }
}
