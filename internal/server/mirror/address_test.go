package mirror

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSpellingsOfOneRepositoryHaveOneName(t *testing.T) {
	for name, spellings := range map[string][]string{
		"https://github.com/acme/shop":   {" HTTPS://GitHub.com:443/Acme//Shop.git/ ", "https://github.com/acme/%73hop"},
		"ssh://git@git.test/Team/a b":    {"git@git.test:Team/a b.git", "ssh://git@git.test:22/Team/a%20b"},
		"/no/such/place":                 {"file:///no/such/place/", "/no/other/../such/place/.git"},
		"http://git.test:8443/café/shop": {"http://git.test:8443/caf%C3%A9/shop.git"},
	} {
		for _, spelling := range spellings {
			address, err := ParseAddress(spelling)
			again, againErr := ParseAddress(address.URL())
			if err != nil || againErr != nil || address.String() != name || again != address {
				t.Errorf("%q: got %q (%v), and from its URL %q (%v); want %q", spelling, address, err, again, againErr, name)
			}
		}
	}
}

func TestOnlyWhatIsListedIsAllowed(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "out")); err != nil {
		t.Fatal(err)
	}
	list, err := NewAllowlist([]string{"https://git.test/acme/*", "https://git.test/deep/**", "git@git.test:team/one.git", dir + "/*"})
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]bool{
		"https://git.test/acme/shop.git": true, "https://git.test/deep/a/b": true, "git@git.test:team/one": true, dir + "/shop": true,

		"https://git.test/acme/a/b": false, "https://git.test/acme-other/a": false, "https://git.test.other.test/acme/a": false,
		"http://git.test/acme/a": false, "https://git.test:8443/acme/a": false, "https://git.test@other.test/acme/a": false,
		"https://git.test/acme/../a": false, "https://git.test/deep/%2e%2e/a": false, "https://git.test/deep/%252e%252e/a": false,
		`https://git.test/acme/..\a`: false, "https://git.test/acme/a?b": false, "https://git.test/acme/*": false,
		"root@git.test:team/one": false, "-o@git.test:team/one": false, "ext::true": false, "shop": false,
		dir + "/out": false, dir + "/../shop": false, "file://other.test" + dir + "/shop": false,
	} {
		address, err := ParseAddress(given)
		if got := err == nil && list.Check(address) == nil; got != want {
			t.Errorf("%q: allowed is %v (%v), want %v", given, got, err, want)
		}
	}
}

func TestARevisionIsOnlyAName(t *testing.T) {
	for name, want := range map[string]bool{
		"main": true, "fix/café#12": true, "refs/pull/7/head": true, "v1.2.0": true, "HEAD": true,
		"": false, "-x": false, "+main": false, "a:b": false, "a..b": false, "main~1": false, "a@{1}": false, "refs/*": false, "a b": false,
	} {
		if got := CheckRevision(name) == nil; got != want {
			t.Errorf("%q: accepted is %v, want %v", name, got, want)
		}
	}
}
