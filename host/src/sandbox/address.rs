//! Which addresses a wildcard grant may reach. Based on IANA's special-purpose address registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4(0, 0, 0, 8),       // this network
    v4(10, 0, 0, 8),      // private
    v4(100, 64, 0, 10),   // shared among a carrier's customers
    v4(127, 0, 0, 8),     // loopback
    v4(169, 254, 0, 16),  // link-local, with most clouds' metadata services
    v4(172, 16, 0, 12),   // private
    v4(192, 0, 0, 24),    // protocol assignments
    v4(192, 0, 2, 24),    // documentation
    v4(192, 88, 99, 24),  // 6to4 relays
    v4(192, 168, 0, 16),  // private
    v4(198, 18, 0, 15),   // benchmarking
    v4(198, 51, 100, 24), // documentation
    v4(203, 0, 113, 24),  // documentation
    v4(224, 0, 0, 3),     // multicast, reserved and broadcast
    // Azure's host agent: an internal service at a public address.
    Ipv4Net::new_assert(Ipv4Addr::new(168, 63, 129, 16), 32),
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SPECIAL_V6: [Ipv6Net; 4] = [
    v6(0x2001, 0, 23),     // protocol assignments, with Teredo tunnels
    v6(0x2001, 0xdb8, 32), // documentation
    v6(0x2002, 0, 16),     // 6to4 tunnels
    v6(0x3fff, 0, 20),     // documentation
];

/// Whether `address` is on the public internet, and not on this machine or its networks.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|net| net.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !SPECIAL_V6.iter().any(|net| net.contains(&address))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_edges_of_private_ranges_are_right() {
        let public = [
            "1.1.1.1",
            "172.15.255.255",
            "172.32.0.0",
            "100.128.0.0",
            "2606:4700::1",
            "64:ff9b::101:101",
        ];
        let private = [
            "0.0.0.0",
            "172.31.255.255",
            "100.100.100.200",
            "255.255.255.255",
            "::",
            "::1",
            "fd00::1",
        ];
        assert!(public.iter().all(|text| is_public(text.parse().unwrap())));
        assert!(private.iter().all(|text| !is_public(text.parse().unwrap())));
    }

    /// IPv4 addresses biased towards the private ranges, which uniform sampling would seldom hit.
    fn addresses() -> impl Strategy<Value = Ipv4Addr> {
        let starts = proptest::sample::select(
            &[[10, 9], [127, 0], [169, 254], [172, 20], [192, 168], [8, 8]][..],
        );
        let near =
            (starts, any::<[u8; 2]>()).prop_map(|([a, b], [c, d])| Ipv4Addr::new(a, b, c, d));
        prop_oneof![near, any::<Ipv4Addr>()]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_std_calls_local_is_refused_in_every_wrapping(address in addresses()) {
            let bits = u128::from(address.to_bits());
            let translated = Ipv6Addr::from_bits(NAT64.addr().to_bits() | bits);
            let tunnelled = Ipv6Addr::from_bits((0x2002 << 112) | (bits << 80));
            if address.is_private() || address.is_loopback() || address.is_link_local() || address.is_multicast() {
                prop_assert!(!is_public(address.into()));
            }
            prop_assert_eq!(is_public(address.to_ipv6_mapped().into()), is_public(address.into()));
            prop_assert_eq!(is_public(translated.into()), is_public(address.into()));
            prop_assert!(!is_public(address.to_ipv6_compatible().into()));
            prop_assert!(!is_public(tunnelled.into()));
        }

        #[test]
        fn local_ipv6_is_refused(first in 0xfc00u16.., rest: u128) {
            let address = Ipv6Addr::from_bits((u128::from(first) << 112) | (rest >> 16));
            prop_assert!(!is_public(address.into()));
        }
    }
}
