//! IP addresses and networks.

use std::fmt;
use std::net::IpAddr;

use super::Library;
use super::convert::is_not;
use crate::Outcome;
use crate::Value::{self, Ip, Str};

pub(super) const LIBRARY: Library = {
    use Value::Cidr as Network;
    overloads! {
        fn "ip" (Str(text)) => Ip(address(text)?),
        fn "isIP" (Str(text)) => address(text).is_ok(),
        fn "ip.isCanonical" (Str(text)) => address(text)?.to_string() == **text,
        . "family" (Ip(ip)) => if ip.is_ipv4() { 4_i64 } else { 6 },
        . "isUnspecified" (Ip(ip)) => ip.is_unspecified(),
        . "isLoopback" (Ip(ip)) => ip.is_loopback(),
        . "isLinkLocalUnicast" (Ip(ip)) => is_link_local(ip),
        . "isLinkLocalMulticast" (Ip(ip)) => match ip {
            IpAddr::V4(ip) => ip.octets().starts_with(&[224, 0, 0]),
            IpAddr::V6(ip) => ip.segments()[0] & 0xff0f == 0xff02,
        },
        . "isGlobalUnicast" (Ip(ip)) => {
            let is_broadcast = matches!(ip, IpAddr::V4(ip) if ip.is_broadcast());
            !(ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || is_link_local(ip) || is_broadcast)
        },
        fn "cidr" (Str(text)) => Network(network(text)?),
        fn "isCIDR" (Str(text)) => network(text).is_ok(),
        . "containsIP" (Network(own), Ip(ip)) => own.contains(*ip),
        . "containsIP" (Network(own), Str(text)) => own.contains(address(text)?),
        . "containsCIDR" (Network(own), Network(other)) => own.covers(*other),
        . "containsCIDR" (Network(own), Str(text)) => own.covers(network(text)?),
        . "ip" (Network(own)) => Ip(own.address),
        . "prefixLength" (Network(own)) => i64::from(own.bits),
        . "masked" (Network(own)) => Network(own.masked()),
    }
};

/// An address, and how many of its bits name the network.
#[derive(Clone, Copy, PartialEq)]
pub struct Cidr {
    address: IpAddr,
    bits: u8,
}

fn is_link_local(ip: &IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

/// Kubernetes takes no zone, and no IPv4 address that is written as an IPv6 one.
fn address(text: &str) -> Outcome<IpAddr> {
    let parsed = text
        .parse()
        .ok()
        .filter(|ip: &IpAddr| ip.to_canonical() == *ip);
    parsed.ok_or_else(|| is_not(text, "an IP address").into())
}

fn network(text: &str) -> Outcome<Cidr> {
    let parsed = text.rsplit_once('/').and_then(|(ip, length)| {
        let (address, bits) = (address(ip).ok()?, length.parse::<u8>().ok()?);
        let most = if address.is_ipv4() { 32 } else { 128 };
        (bits <= most && bits.to_string() == length).then_some(Cidr { address, bits })
    });
    parsed.ok_or_else(|| is_not(text, "a CIDR").into())
}

impl Cidr {
    fn masked(self) -> Self {
        let bits = u32::from(self.bits);
        let address = match self.address {
            IpAddr::V4(ip) => IpAddr::V4((ip.to_bits() & !u32::MAX.unbounded_shr(bits)).into()),
            IpAddr::V6(ip) => IpAddr::V6((ip.to_bits() & !u128::MAX.unbounded_shr(bits)).into()),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }

    fn covers(self, other: Self) -> bool {
        self.bits <= other.bits && self.contains(other.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.bits)
    }
}
