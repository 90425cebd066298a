//! Answers DNS over TCP, for the granted names alone.

use std::io;
use std::net::{IpAddr, Ipv4Addr};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, lookup_host};

use super::{Gateway, plain_name};

const SECONDS_TO_LIVE: u32 = 30;

pub(super) async fn serve(gateway: &Gateway, mut stream: TcpStream) -> io::Result<()> {
    loop {
        let mut query = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut query).await?;
        let reply = answer(gateway, &query).await.map_err(io::Error::other)?;
        let length = u16::try_from(reply.len()).map_err(io::Error::other)?;
        stream
            .write_all(&[&length.to_be_bytes()[..], &reply].concat())
            .await?;
    }
}

/// Only with IPv4 addresses, which are all that a network namespace routes.
async fn answer(gateway: &Gateway, query: &[u8]) -> simple_dns::Result<Vec<u8>> {
    let query = Packet::parse(query)?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    if let Some(question) = query
        .questions
        .first()
        .filter(|it| it.qtype == QTYPE::TYPE(TYPE::A))
    {
        let addresses = look_up(gateway, &plain_name(&question.qname.to_string())).await;
        if addresses.is_empty() {
            *reply.rcode_mut() = RCODE::NameError;
        }
        for address in addresses {
            let (name, data) = (question.qname.clone(), RData::A(address.into()));
            reply
                .answers
                .push(ResourceRecord::new(name, CLASS::IN, SECONDS_TO_LIVE, data));
        }
    }
    reply.questions = query.questions;
    reply.build_bytes_vec()
}

async fn look_up(gateway: &Gateway, name: &str) -> Vec<Ipv4Addr> {
    if !gateway.may_look_up(name, None) {
        gateway.refuse(name);
        return Vec::new();
    }
    let mut addresses = Vec::new();
    for found in lookup_host((name, 0)).await.into_iter().flatten() {
        if let IpAddr::V4(address) = found.ip() {
            gateway.remember(name, found.ip());
            addresses.push(address);
        }
    }
    addresses
}
