//! IP addresses and ranges, with the leading zeros that Kubernetes accepts.

use std::net::IpAddr;

use crate::syntax::Syntax;

pub const CIDR: Syntax = Syntax {
    accepts: |text| range(text).is_some(),
    wanted: "use a range of addresses, such as 10.9.8.0/24 or 2001:db8::/64",
};

pub const EXTERNAL_IP: Syntax = Syntax {
    accepts: |text| {
        address(text)
            .is_some_and(|it| !it.is_unspecified() && !it.is_loopback() && !is_link_local(it))
    },
    wanted: "use an IP address that is not unspecified, loopback or link-local",
};

pub fn address(text: &str) -> Option<IpAddr> {
    let bytes: Option<Vec<u8>> = text.split('.').map(number).collect();
    match bytes.and_then(|it| <[u8; 4]>::try_from(it).ok()) {
        Some(bytes) => Some(bytes.into()),
        None => text.parse().ok().map(|it: IpAddr| it.to_canonical()),
    }
}

fn number(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(it) => it.is_link_local() || it.octets()[..3] == [224, 0, 0],
        IpAddr::V6(it) => it.is_unicast_link_local() || it.segments()[0] & 0xff0f == 0xff02,
    }
}

/// A range's address, as IPv6, and the length of its prefix in that form.
fn range(text: &str) -> Option<(u128, u32)> {
    let (start, length) = text.split_once('/')?;
    let length = u32::from(number(length)?) + if start.contains(':') { 0 } else { 96 };
    let bits = match address(start)? {
        IpAddr::V4(it) => it.to_ipv6_mapped(),
        IpAddr::V6(it) => it,
    };
    (length <= 128).then_some((bits.to_bits(), length))
}

/// None unless both are ranges.
pub fn is_strictly_within(inner: &str, outer: &str) -> Option<bool> {
    let ((inner, inner_length), (outer, length)) = (range(inner)?, range(outer)?);
    Some(inner_length > length && (inner ^ outer).leading_zeros() >= length)
}
