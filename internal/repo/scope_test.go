package repo_test

import (
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
)

func TestRemoteScope(t *testing.T) {
	for want, addresses := range map[string][]string{
		"github.com/acme/shop": {
			"https://github.com/acme/shop", "https://x-access-token:a/b@GitHub.com:443/Acme/Shop.git/", "git@github.com:acme/shop.git",
			"ssh://git@github.com:22/acme/shop.git", "git://github.com//acme/shop", " github.com:/acme/shop\n",
		},
		"git.example:8443/Team/app": {"https://git.example:8443/Team/app.git?token=x"},
		"":                          {"", "/srv/shop.git", "../a:b", "file:///srv/shop.git"},
	} {
		for _, address := range addresses {
			if got := repo.RemoteScope(address); got != want {
				t.Errorf("RemoteScope(%q) = %q, want %q", address, got, want)
			}
		}
	}
}
