package mirror

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/text"
)

const maxAddressBytes = 1000

// Address is a repository in normal form. Git is given only what is built from its parts.
type Address struct {
	// scheme is https, http, ssh, git or file. host has its port, unless that is the default.
	scheme, user, host, path string
	// dotGit and short keep the spelling, on which some servers insist.
	dotGit, short bool
}

var (
	errForm        = errors.New("it takes an https, http, ssh or git URL, user@host:path, or an absolute path")
	errCredentials = errors.New("it holds credentials; give the server the forge's token instead")
)

// ParseAddress normalises a URL or an absolute path. Its errors never repeat the input, which may hold a password.
func ParseAddress(given string) (Address, error) { return parse(given, "") }

// parse also admits the characters of wild in a remote path.
func parse(given, wild string) (Address, error) {
	given = strings.TrimSpace(given)
	switch {
	case len(given) > maxAddressBytes:
		return Address{}, fmt.Errorf("it is longer than %d bytes", maxAddressBytes)
	case strings.ContainsFunc(given, unicode.IsControl):
		return Address{}, errors.New("it holds a control character")
	case strings.HasPrefix(given, "/"):
		return local(given), nil
	}
	remote := git.ParseRemote(given)
	u, err := remote.URL()
	if err != nil || remote.Short && remote.User == "" || remote.Path == "" && remote.IsLocal() || strings.ContainsAny(given, "?#") {
		return Address{}, errForm
	}
	a := Address{short: remote.Short && !strings.HasPrefix(remote.Path, "/")}
	if _, hasPassword := u.User.Password(); hasPassword || u.User != nil && u.Scheme != "ssh" {
		return Address{}, errCredentials
	}
	if u.Scheme == "file" && (u.Host == "" || u.Host == "localhost") && path.IsAbs(u.Path) && !strings.ContainsFunc(u.Path, unicode.IsControl) {
		return local(u.Path), nil
	}
	defaultPort := map[string]string{"https": ":443", "http": ":80", "ssh": ":22", "git": ":9418"}[u.Scheme]
	a.scheme, a.user, a.host = u.Scheme, u.User.Username(), strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	if defaultPort == "" || u.Hostname() == "" || !isPlain(a.host, ":[]") || !isPlain(a.user, "") {
		return Address{}, errForm
	}
	segments := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	if len(segments) == 0 || slices.ContainsFunc(segments, func(s string) bool { return strings.Trim(s, ".") == "" || !isPlain(s, "~+@ "+wild) }) {
		return Address{}, errors.New("its path is empty, has a dot segment, or has a character other than letters, digits, spaces and -_.~+@")
	}
	a.path = "/" + strings.Join(segments, "/")
	if a.host == "github.com" {
		a.path = strings.ToLower(a.path)
	}
	if bare, cut := strings.CutSuffix(a.path, ".git"); cut && strings.Trim(bare[strings.LastIndex(bare, "/")+1:], ".") != "" {
		a.path, a.dotGit = bare, true
	}
	return a, nil
}

// isPlain refuses a leading dash, which a program would take for an option.
func isPlain(s, extra string) bool {
	return !strings.HasPrefix(s, "-") && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_."+extra, r)
	})
}

func local(dir string) Address {
	dir = resolveLinks(filepath.Clean(dir))
	if filepath.Base(dir) == ".git" {
		dir = filepath.Dir(dir)
	}
	return Address{scheme: "file", path: dir}
}

// resolveLinks follows the links in as much of a path as exists.
func resolveLinks(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil || dir == "/" {
		return resolved
	}
	return filepath.Join(resolveLinks(filepath.Dir(dir)), filepath.Base(dir))
}

// String is the repository's name: the same for every spelling.
func (a Address) String() string { return a.Host() + a.path }

// Host is the scheme, user and host of a remote repository, as in https://github.com. It is empty for a local path.
func (a Address) Host() string {
	switch {
	case a.scheme == "file":
		return ""
	case a.user != "":
		return a.scheme + "://" + a.user + "@" + a.host
	default:
		return a.scheme + "://" + a.host
	}
}

// Path is the part of the name after the host.
func (a Address) Path() string { return a.path }

// WithDotGit returns the address spelt with .git at its end.
func (a Address) WithDotGit() Address {
	a.dotGit = true
	return a
}

// URL is what git fetches from. It parses to the same address.
func (a Address) URL() string {
	suffix := ""
	if a.dotGit {
		suffix = ".git"
	}
	switch {
	case a.scheme == "file":
		return a.path
	case a.short:
		return a.user + "@" + a.host + ":" + a.path[1:] + suffix
	default:
		return a.Host() + (&url.URL{Path: a.path}).EscapedPath() + suffix
	}
}

// Key turns a repository's name into that of a folder: its last part, for people, and a digest.
func Key(name string) string {
	label := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return '-'
	}, path.Base(name))
	return fmt.Sprintf("%.40s-%.16s", strings.TrimLeft(label, "-"), text.DigestOf(name))
}

// CheckRevision accepts a commit id or the name of a branch, tag or ref, and nothing
// that git would read as an option, a refspec or an expression.
func CheckRevision(name string) error {
	const maxBytes = 255
	forbidden := func(r rune) bool { return r <= ' ' || unicode.IsControl(r) || strings.ContainsRune(`~^:?*[\`, r) }
	badPart := func(part string) bool { return part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") }
	if name == "" || name == "@" || len(name) > maxBytes || name[0] == '-' || name[0] == '+' || strings.HasSuffix(name, ".") ||
		strings.ContainsFunc(name, forbidden) || strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		slices.ContainsFunc(strings.Split(name, "/"), badPart) {
		return fmt.Errorf("it takes a commit id or the name of a branch or tag, of at most %d bytes", maxBytes)
	}
	return nil
}
