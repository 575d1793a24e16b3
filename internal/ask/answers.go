package ask

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
)

// Key identifies a whole question.
type Key struct {
	Digest string
	// readsCheckout is set if the answer may depend on more than the prompt.
	readsCheckout bool
}

// KeyFor returns the key of a question to a client.
func KeyFor(client *provider.Client, schema json.RawMessage, prompt string) Key {
	return Key{Digest: text.DigestOf(client.Identity(), string(schema), prompt), readsCheckout: client.ReadsCheckout()}
}

func (k Key) name() string { return k.Digest + ".json" }

// Answers is the stored answers as one checkout sees them. They are kept outside every lease,
// so that those of a fenced or killed holder still count.
type Answers struct {
	session  *session.Session
	snapshot *repo.Snapshot
	lookups  *lookup.Server
	// fresh hides what is stored.
	fresh bool

	mu   sync.Mutex
	tree session.TreeIdentity
}

// NewAnswers returns the answers for the tree that m maps. With fresh, none is found.
func NewAnswers(s *session.Session, m *session.CheckoutMap, fresh bool) *Answers {
	lookups := lookup.New(m.Snapshot, lookup.Options{Redact: s.Redact, Hide: m.Excludes})
	return &Answers{session: s, snapshot: m.Snapshot, fresh: fresh, lookups: lookups}
}

// Tree identifies what a program that runs in the checkout can read.
func (a *Answers) Tree(ctx context.Context) (tree session.TreeIdentity, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tree.Digest == "" {
		a.tree, err = a.session.IdentifyTree(ctx, a.snapshot)
	}
	return a.tree, err
}

// ForThisTree returns a key under which an agent's answer is found on no other tree.
func (a *Answers) ForThisTree(ctx context.Context, key Key) (Key, error) {
	if !key.readsCheckout {
		return key, nil
	}
	tree, err := a.Tree(ctx)
	return Key{Digest: text.DigestOf(key.Digest, tree.Digest)}, err
}
