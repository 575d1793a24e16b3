package repo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
)

// ErrNoScope means that nothing about a checkout tells it from others, or is the same in all its clones.
var ErrNoScope = errors.New("cannot tell which project this is")

// Scope names the project so that every clone of it, on any host, gives the same name: by its
// remote, or else by its root commit. A folder below the top is a project of its own, since
// a project's records hold paths from its root.
func (c *Checkout) Scope(ctx context.Context) (string, error) {
	origin, err := c.Origin(ctx)
	if err != nil {
		return "", err
	}
	scope := RemoteScope(origin.URL)
	if scope == "" {
		if scope, err = c.rootCommit(ctx); err != nil {
			return "", err
		}
	}
	if folder := strings.Trim(c.Prefix, "/"); folder != "" {
		scope += "//" + folder
	}
	return scope, nil
}

// rootCommit follows first parents, so that merging in another history changes nothing.
func (c *Checkout) rootCommit(ctx context.Context) (string, error) {
	head, err := c.Head(ctx)
	if err != nil {
		return "", err
	}
	if head.Commit == "" {
		return "", fmt.Errorf("%w: it has no git remote and no commit", ErrNoScope)
	}
	shallow, err := c.read(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return "", err
	}
	if chomp(shallow) == "true" {
		return "", fmt.Errorf("%w: it is a shallow clone with no remote on a host, so its root commit is unknown", ErrNoScope)
	}
	root, err := c.read(ctx, "rev-list", "--first-parent", "--max-parents=0", head.Commit, "--")
	return chomp(root), err
}

// RemoteScope reduces the ways to write a remote's address to one, such as github.com/acme/shop.
// It returns "" for a path, which means another repository on each host.
func RemoteScope(address string) string {
	remote := git.ParseRemote(git.WithoutCredentials(strings.TrimSpace(address)))
	host, location := remote.Host, remote.Path
	if name, port, err := net.SplitHostPort(host); err == nil && slices.Contains([]string{"22", "80", "443", "9418"}, port) {
		host = name
	}
	if host == "" || remote.IsLocal() {
		return ""
	}
	// These ignore the case of a path. Other hosts may not.
	if slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org"}, host) {
		location = strings.ToLower(location)
	}
	return path.Clean(host + strings.TrimSuffix(path.Clean("/"+location), ".git"))
}
