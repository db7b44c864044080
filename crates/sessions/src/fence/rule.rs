//! Which addresses a user's pages may reach.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

fn ranges(list: &str) -> Vec<IpNet> {
    list.split_whitespace().map(|range| range.parse().expect("the range is valid")).collect()
}

static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    // This host, private networks, carriers' NAT, link-local, and Azure's address for its own platform.
    let inner = "0.0.0.0/8 127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 169.254.0.0/16 \
                 168.63.129.16/32";
    // Protocols' own, examples, benchmarks, multicast and reserved.
    let special = "192.0.0.0/24 192.88.99.0/24 192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 198.18.0.0/15 224.0.0.0/3";
    // All but global unicast, and inside that the tunnels to IPv4 and the examples.
    let version_6 = "::/3 4000::/2 8000::/1 2001::/23 2002::/16 2001:db8::/32 3fff::/20";
    [inner, special, version_6].into_iter().flat_map(ranges).collect()
});

/// The IPv4 address that an IPv6 one stands for, by mapping or by NAT64.
fn plain(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(long) if long.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(long.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

/// Public addresses, and the ranges that the operator has allowed.
#[derive(Debug, Clone, Default)]
pub struct AddressRule {
    pub allowed: Vec<IpNet>,
}

impl AddressRule {
    /// An address of the server's own machine is never public: its firewall would not see the connection.
    pub fn permits(&self, address: IpAddr, is_own: impl FnOnce() -> bool) -> bool {
        let is_in = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&plain(address)));
        is_in(&self.allowed) || !is_in(&NOT_PUBLIC) && !is_own()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn permits(allowed: &str, address: &str) -> bool {
        AddressRule { allowed: ranges(allowed) }.permits(address.parse().unwrap(), || false)
    }

    #[test]
    fn only_public_addresses_pass() {
        let refused = "0.0.0.0 0.1.2.3 127.0.0.1 127.255.255.255 10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 \
            192.168.0.1 169.254.0.1 169.254.255.255 100.64.0.0 100.127.255.255 192.0.0.1 198.19.0.1 224.0.0.1 \
            255.255.255.255 :: ::1 fe80::1 fec0::1 fc00::1 fdff::1 ff02::1 ::127.0.0.1 ::ffff:127.0.0.1 \
            ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1";
        refused.split(' ').for_each(|address| assert!(!permits("", address), "{address}"));
        let public = "1.0.0.0 9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 128.0.0.0 \
            169.255.0.0 223.255.255.255 2600::1 2001:4860::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1";
        public.split(' ').for_each(|address| assert!(permits("", address), "{address}"));
    }

    #[test]
    fn an_allowed_range_opens_itself_and_no_more() {
        for (address, passes) in
            [("10.1.0.0", true), ("::ffff:10.1.255.255", true), ("fd00::1", true), ("10.2.0.0", false), ("::1", false)]
        {
            assert_eq!(permits("10.1.0.0/16 fd00::/8", address), passes, "{address}");
        }
        assert!(!permits("::/0", "::ffff:127.0.0.1"));
    }

    #[test]
    fn the_machines_own_public_address_needs_allowing() {
        let address = "11.0.0.1".parse().unwrap();
        assert!(!AddressRule::default().permits(address, || true));
        assert!(AddressRule { allowed: ranges("11.0.0.1/32") }.permits(address, || true));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_the_standard_library_in_every_spelling(bits: u32) {
            let (address, rule) = (Ipv4Addr::from_bits(bits), AddressRule::default());
            let passes = rule.permits(address.into(), || false);
            prop_assert!(!(passes && (address.is_private() || address.is_loopback() || address.is_link_local())));
            prop_assert_eq!(rule.permits(address.to_ipv6_mapped().into(), || false), passes);
        }
    }
}
