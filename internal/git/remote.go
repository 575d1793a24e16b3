package git

import (
	"errors"
	"net/url"
	"strings"
)

// Remote is the address of a repository, split into its parts as they were written.
type Remote struct {
	// Scheme is in lower case. It is "ssh" for host:path, and "" for a path on this machine.
	Scheme string
	// User is what precedes the host. It may hold a password.
	User string
	// Host is in lower case, with the port if one was written.
	Host string
	// Path is not unescaped. It lacks a leading slash only in host:path or a relative path.
	Path string
	// Short is set for the form host:path.
	Short bool
}

// ParseRemote splits a URL, [user@]host:path or a path, which it tells apart as git does.
// It refuses nothing: each caller has its own rules for what it accepts.
func ParseRemote(address string) Remote {
	address = strings.TrimSpace(address)
	var r Remote
	var server string
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		server, _, _ = strings.Cut(rest, "/")
		r = Remote{Scheme: strings.ToLower(scheme), Path: rest[len(server):]}
	} else if before, path, found := strings.Cut(address, ":"); found && !strings.Contains(before, "/") {
		server, r = before, Remote{Scheme: "ssh", Path: path, Short: true}
	} else {
		return Remote{Path: address}
	}
	if at := strings.LastIndexByte(server, '@'); at >= 0 {
		r.User, server = server[:at], server[at+1:]
	}
	r.Host = strings.ToLower(server)
	return r
}

// IsLocal reports whether the address is a path or a file URL.
func (r Remote) IsLocal() bool { return r.Scheme == "" || r.Scheme == "file" }

// URL returns the address as a checked and unescaped URL. Its error never repeats the address.
func (r Remote) URL() (*url.URL, error) {
	server := r.Host
	if r.User != "" {
		server = r.User + "@" + server
	}
	parsed, err := url.Parse(r.Scheme + "://" + server + "/" + strings.TrimPrefix(r.Path, "/"))
	if err != nil {
		return nil, errors.New("the address is not a valid URL")
	}
	return parsed, nil
}

// WithoutCredentials removes the password or token from an address. The user of an ssh address stays.
func WithoutCredentials(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return address
	}
	if parsed, err := url.Parse(address); err == nil && scheme == "ssh" && parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
		return parsed.String()
	}
	// Cut by hand: a token with a stray character does not parse as a URL.
	rest, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
	return scheme + "://" + rest
}
