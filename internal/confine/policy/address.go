package policy

import (
	"net/netip"
	"slices"
	"sync"
)

// reserved are the ranges off the public internet that netip has no predicate for.
var reserved = sync.OnceValue(func() []netip.Prefix {
	return []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // this network
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT, and overlay networks
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
		netip.MustParsePrefix("240.0.0.0/4"),      // future use
		netip.MustParsePrefix("::/64"),            // IPv4-compatible and IPv4-translated
		netip.MustParsePrefix("64:ff9b:1::/48"),   // local NAT64
		netip.MustParsePrefix("2001::/32"),        // Teredo
		netip.MustParsePrefix("2002::/16"),        // 6to4
		netip.MustParsePrefix("fec0::/10"),        // site-local
	}
})

// isPrivate says whether addr could lead to the host itself or to the network around it.
func isPrivate(addr netip.Addr) bool {
	addr = throughNAT64(addr.WithZone("").Unmap())
	return !addr.IsGlobalUnicast() || addr.IsPrivate() ||
		slices.ContainsFunc(reserved(), func(p netip.Prefix) bool { return p.Contains(addr) })
}

// throughNAT64 returns the IPv4 address for which an address in 64:ff9b::/96 stands, and any
// other address as it is.
func throughNAT64(addr netip.Addr) netip.Addr {
	if b := addr.As16(); [12]byte(b[:12]) == [12]byte{0x00, 0x64, 0xff, 0x9b} {
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr
}
