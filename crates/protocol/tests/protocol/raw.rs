//! Bytes as Java's client sends them, and bytes that no client should send.

use creel_protocol::Method;
use creel_protocol::calls::GetNewApplication;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::server::Server;

const PLAIN: &str = "68727063 09 00 00";
const WITH_SASL: &str = "68727063 09 00 df";
const CONTEXT: &str = "0000005c 1a 0802100018052210 <ID> 2801 40 12060a04726f6f74 1a36 <PROTOCOL>";
const CALL: &str =
    "0000006a 1a 0802100018002210 <ID> 2800 4d 0a11 <METHOD> 1236 <PROTOCOL> 1801 00";
const PING: &str = "0000001b 1a 0802100018072210 <ID> 2801";
const NEGOTIATE: &str = "0000000e 0a 08021000184122002801 02 1001";
const CHOOSE_SIMPLE: &str = "0000001a 0a 08021000184122002801 0e 1002 220a 0a0653494d504c45 1200";
const REPLY: &str = "00000028 1a 0800 1000 1809 3a10 <ID> 4000 0c 0a04 0803 1011 1204 0801 1000";

fn bytes(parts: &[&str]) -> Vec<u8> {
    let text = parts.concat().replace(' ', "").replace("<ID>", "5f8e98ef475c422f9d494831d6b1036f");
    let text = text.replace("<PROTOCOL>", &hex::encode(GetNewApplication::PROTOCOL));
    hex::decode(text.replace("<METHOD>", &hex::encode(GetNewApplication::NAME))).unwrap()
}

/// Everything that the server says before it closes the connection.
async fn converse(server: &Server, request: &[u8]) -> Vec<u8> {
    let mut stream = TcpStream::connect(&server.address).await.unwrap();
    stream.write_all(request).await.unwrap();
    stream.shutdown().await.unwrap();
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).await.unwrap();
    reply
}

async fn assert_says(server: &Server, request: &[u8], words: &str) {
    let reply = converse(server, request).await;
    assert!(String::from_utf8_lossy(&reply).contains(words), "{}", reply.escape_ascii());
}

#[tokio::test]
async fn a_java_call_is_answered_with_its_ids_and_with_zeros_written() {
    let server = Server::start().await;
    assert_eq!(converse(&server, &bytes(&[PLAIN, CONTEXT, PING, CALL])).await, bytes(&[REPLY]));
}

#[tokio::test]
async fn a_fall_back_to_simple_authentication_gets_no_answer() {
    let server = Server::start().await;
    let reply =
        converse(&server, &bytes(&[WITH_SASL, NEGOTIATE, CHOOSE_SIMPLE, CONTEXT, CALL])).await;
    let (offer, rest) =
        reply[4..].split_at(u32::from_be_bytes(*reply.first_chunk().unwrap()) as usize);
    assert!(offer[1..].starts_with(&bytes(&["08 dfffffff0f"])), "call id -33 is answered unsigned");
    assert_eq!(rest, bytes(&[REPLY]));
}

#[tokio::test]
async fn a_stated_proxy_user_is_checked_too() {
    let by_hive =
        "00000062 1a 0802100018052210 <ID> 2801 46 120c 0a04726f6f74 120468697665 1a36 <PROTOCOL>";
    let request = bytes(&[PLAIN, by_hive, CALL]);
    assert_says(&Server::start().await, &request, "hive may not act for root").await;
}

#[tokio::test]
async fn unknown_methods_and_protocols_get_hadoops_own_errors() {
    let server = Server::start().await;
    let odd_method = CALL.replace("<METHOD>", &"61".repeat(0x11));
    let odd_protocol = CALL.replace("<PROTOCOL>", &"61".repeat(0x36));
    assert_says(&server, &bytes(&[PLAIN, CONTEXT, &odd_method]), "ipc.RpcNoSuchMethodException")
        .await;
    assert_says(
        &server,
        &bytes(&[PLAIN, CONTEXT, &odd_protocol]),
        "ipc.RpcNoSuchProtocolException",
    )
    .await;
}

#[tokio::test]
async fn a_peer_that_speaks_wrongly_is_told_how() {
    let server = Server::start().await;
    assert_says(&server, b"GET / HTTP/1.1\r\nHost: x\r\n\r\n", "use this daemon's HTTP port").await;
    assert_says(&server, b"hrpc\x07\0\0", "version 9").await;
    assert_says(&server, &bytes(&[PLAIN, "00100000"]), "over the limit of 65536").await;
    assert_says(&server, &bytes(&[PLAIN, CONTEXT, "ffffffff"]), "over the limit of 8388608").await;
    assert_says(&server, &bytes(&[PLAIN, CALL]), "needs call id -3").await;
    assert_says(&server, &bytes(&[PLAIN, CONTEXT, CONTEXT]), "out of place").await;
    assert_says(&server, &bytes(&[PLAIN, CONTEXT, "00000002 7f00"]), "middle of a message").await;
}

#[tokio::test]
async fn a_damaged_conversation_ends_and_harms_no_other() {
    let server = Server::start().await;
    let bystander = server.user();
    let rng = &mut StdRng::seed_from_u64(1);
    for _ in 0..500 {
        let mut request = bytes(&[WITH_SASL, NEGOTIATE, CHOOSE_SIMPLE, CONTEXT, CALL]);
        for _ in 0..rng.random_range(1..4) {
            let place = rng.random_range(0..request.len());
            request[place] = rng.random();
        }
        converse(&server, &request).await;
        bystander.call::<GetNewApplication>(()).await.unwrap();
    }
}
