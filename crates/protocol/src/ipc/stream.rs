//! A connection's bytes. Under integrity or privacy they travel in pieces, each wrapped by SASL and
//! sent as a frame of its own, with no regard for the frames inside.

use std::io;
use std::sync::Arc;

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
use super::shares::{Charge, Cost, Share};

/// Leaves room for the wrapping, within the 64 KiB that peers ask for.
const PIECE_BYTES: usize = 60 << 10;
/// Java wraps a large request in one piece, whatever size was agreed.
const MAX_REQUEST_PIECE: usize = 9 << 20;
/// A server buffers a larger piece only at the cost of its sender's share.
const MAX_FREE_PIECE: usize = 128 << 10;

pub(super) type Socket = BufReader<TcpStream>;
pub(super) type Stream =
    Either<Socket, Box<SinkWriter<StreamReader<Framed<Socket, Pieces>, Bytes>>>>;

pub(super) fn protect(socket: Socket, layer: Option<Layer>, side: Side) -> Stream {
    let Some(layer) = layer else { return Either::Left(socket) };
    let pieces = Framed::new(socket, Pieces::new(layer, side));
    Either::Right(Box::new(SinkWriter::new(StreamReader::new(pieces))))
}

pub(super) fn charge_to(stream: &mut Stream, share: Option<Arc<Share>>) {
    if let Either::Right(protected) = stream {
        protected.get_mut().get_mut().codec_mut().share = share;
    }
}

pub(super) struct Pieces {
    pub layer: Layer,
    pub side: Side,
    share: Option<Arc<Share>>,
    /// For the piece that is arriving.
    charge: Option<Charge>,
}

impl Pieces {
    pub fn new(layer: Layer, side: Side) -> Self {
        Self { layer, side, share: None, charge: None }
    }

    fn make_room(&mut self, length: usize) -> io::Result<()> {
        let limit = match (self.side, &self.share) {
            (Side::Client, _) => MAX_REPLY_FRAME,
            (Side::Server, Some(_)) => MAX_REQUEST_PIECE,
            (Side::Server, None) => MAX_FREE_PIECE,
        };
        if length > limit {
            return Err(invalid(format!("a frame of {length} bytes is over the limit of {limit}")));
        }
        if let Some(share) =
            self.share.as_ref().filter(|_| length > MAX_FREE_PIECE && self.charge.is_none())
        {
            self.charge = Some(share.take(Cost::Bytes, length).map_err(invalid)?);
        }
        Ok(())
    }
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
        self.make_room(length)?;
        if rest.len() < length {
            return Ok(None);
        }
        input.advance(size_of::<u32>());
        let piece = input.split_to(length).freeze();
        if self.charge.take().is_some() {
            // Or the large buffer would stay with the connection.
            *input = BytesMut::from(&input[..]);
        }
        match self.side.unframe(Frame(piece)) {
            Ok(sasl) if sasl.state == sasl_state::WRAP => {
                Ok(Some(self.layer.unwrap(sasl.token())?.into()))
            }
            Err(Failure::Refused(unsigned)) => Err(invalid(unsigned)),
            _ => Err(invalid("a frame lacks the protection that was agreed")),
        }
    }
}

#[cfg(test)]
mod tests {
    use creel_model::Protection;

    use super::*;
    use crate::ipc::fuzzing::connect;
    use crate::ipc::limits::{LIMITS, ShareLimits};
    use crate::ipc::shares::{Holder, Shares};

    #[tokio::test]
    async fn large_pieces_count_against_their_senders_share_from_their_first_byte() {
        let limits = ShareLimits { bytes: 3 << 20, ..LIMITS.share };
        let share = Shares::default().of(Holder::User("ann".into()), limits);
        let begin_a_piece = |share| {
            let [_, server] = connect(Protection::Integrity);
            let mut server = Pieces { share, ..server };
            let length = (2_u32 << 20).to_be_bytes();
            server.decode(&mut BytesMut::from(&length[..])).map(|_| server)
        };
        let refusal = |share| begin_a_piece(share).err().unwrap().to_string();
        assert!(refusal(None).contains("over the limit"));
        let first = begin_a_piece(Some(share.clone())).unwrap();
        assert!(refusal(Some(share.clone())).contains("the user ann is at its limit"));
        drop(first);
        begin_a_piece(Some(share)).unwrap();
    }
}
