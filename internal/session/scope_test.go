package session

import "testing"

func TestScopesThatContradictThemselvesAreRefused(t *testing.T) {
	for name, test := range map[string]struct {
		scope   Scope
		isValid bool
	}{
		"none":                      {Scope{}, true},
		"a base and the index":      {Scope{Since: "main", Staged: true}, true},
		"two starts":                {Scope{Since: "main", Branch: true}, false},
		"a commit and a dirty tree": {Scope{Commit: "HEAD", IncludeDirty: true}, false},
		"the index and the tree":    {Scope{Staged: true, IncludeDirty: true}, false},
		"too many paths":            {Scope{Paths: make([]string, maxPaths+1)}, false},
	} {
		if err := test.scope.check(); (err == nil) != test.isValid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAPathCoversWhatLiesInIt(t *testing.T) {
	for path, want := range map[string]bool{".": true, "cart": true, "cart/a.go": true, "car": false, "cart/a": false, "other": false} {
		if got := (Scope{Paths: []string{path}}).Covers("cart/a.go"); got != want {
			t.Errorf("%s: got %t, want %t", path, got, want)
		}
	}
}
