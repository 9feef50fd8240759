package policy

import (
	"cmp"
	"slices"
)

// limit returns the refusal of a request that no rule can permit.
func (p *Policy) limit(req *Request) (Decision, bool) {
	if entry, ok := p.deny.Match(req.Endpoint); ok && req.Action.networked() {
		return refuse("network.deny: "+entry, "%s is denied; remove %q from the role's sandbox.network.deny to reach it", req.Endpoint, entry), true
	}
	if req.Denial != nil {
		return Decision{Rule: req.Denial.Rule, Reason: req.Denial.Reason, RetryAfter: req.Denial.RetryAfter}, true
	}
	switch req.Action.cedarAction() {
	case FSRead, FSWrite, FSDelete, FSMove:
		return p.files.limit(req)
	case NetConnect, HTTPRequest:
		if req.Endpoint.Host == "" {
			return refuse(Malformed, "the request names no host"), true
		}
		return Decision{}, false
	case ShellExec, ShellSpawn, MCPCall:
		return Decision{}, false
	default:
		return refuse(Malformed, "%q is not an action", req.Action), true
	}
}

// listing is the stock policy: it allows the shell's own commands, and what the role lists or declares.
func (p *Policy) listing(req *Request) Decision {
	d := Decision{Rule: req.Grant.Rule}
	switch req.Action.cedarAction() {
	case ShellExec:
		d.Rule = cmp.Or(d.Rule, "stock: shell")
	case FSRead, FSWrite, FSDelete, FSMove:
		d.Rule = cmp.Or(d.Rule, p.files.listing(req))
	case NetConnect, HTTPRequest:
		entry, ok := p.allow.Match(req.Endpoint)
		if !ok {
			entry, ok = p.goStorageEntry(req.Endpoint)
		}
		if ok && d.Rule == "" {
			d.Rule, d.used = "network.allow: "+entry, entry
		}
	default:
	}
	d.Allowed = d.Rule != ""
	return d
}

// unlisted is the refusal of a request that nothing permits.
func (p *Policy) unlisted(req *Request) Decision {
	switch action := req.Action; {
	case !p.stock:
		return refuse(DefaultDeny, "no rule permits %s of %s, and stock_policy is false; add one to the role's sandbox.policy", action.cedarAction(), shorten(req.target()))
	case req.HTTP.Connection != "":
		return refuse(DefaultDeny, "no rule permits this request to %s; permit http:request in the role's sandbox.policy", req.Endpoint)
	case action.networked():
		entry := req.Endpoint.entry()
		d := refuse(DefaultDeny, "%s is not allowed; add %q to the role's sandbox.network.allow to reach it "+
			"(a repository can do that only once the operator's ceiling.hosts covers it)", req.Endpoint, entry)
		d.grantable = entry
		return d
	case action == ShellSpawn:
		return refuse(DefaultDeny, "%s is not a declared program; add it to the role's sandbox.programs", req.target())
	case action == MCPCall:
		return refuse(DefaultDeny, "the role does not provide %s; add it to the role's tools or mcp", req.target())
	default:
		return refuse(DefaultDeny, "%s of %s is not allowed; permit it in the role's sandbox.policy", req.Action, req.target())
	}
}

// checkAddrs gives an allowing decision the addresses that may be dialled, and turns it into a
// refusal if that leaves none.
func (p *Policy) checkAddrs(req *Request, d Decision) Decision {
	if len(req.Addrs) == 0 {
		return d
	}
	if _, listed := p.private.Match(req.Endpoint); listed || req.Grant.Private {
		d.Addrs = req.Addrs
		return d
	}
	if d.Addrs = slices.DeleteFunc(slices.Clone(req.Addrs), isPrivate); len(d.Addrs) > 0 {
		return d
	}
	refusal := refuse(PrivateAddress, "%s has a loopback, private or link-local address; the operator can add %q to private_hosts",
		req.Endpoint, req.Endpoint.entry())
	refusal.used = d.used
	return refusal
}
