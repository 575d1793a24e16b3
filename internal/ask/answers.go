package ask

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxVersions bounds how many trees one question keeps an answer for.
const maxVersions = 16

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
	// fresh hides what is stored.
	fresh bool

	mu   sync.Mutex
	tree session.TreeIdentity
}

// NewAnswers returns the answers for the tree that snapshot lists. With fresh, none is found.
func NewAnswers(s *session.Session, snapshot *repo.Snapshot, fresh bool) *Answers {
	return &Answers{session: s, snapshot: snapshot, fresh: fresh}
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

// AnswerSlot is the [Slot] of one key.
type AnswerSlot struct {
	answers *Answers
	key     Key
	fits    func(*Answer) bool
}

// Slot returns the slot of a key. fits, unless nil, rejects a stored answer that lacks what was asked for.
func (a *Answers) Slot(key Key, fits func(*Answer) bool) *AnswerSlot {
	return &AnswerSlot{answers: a, key: key, fits: fits}
}

// Find implements [Slot].
func (s *AnswerSlot) Find(ctx context.Context) (*Answer, error) {
	if s.answers.fresh {
		return nil, nil
	}
	current := s.answers.session
	shelf := current.Store.Shelf(state.Answers)
	data, err := shelf.Get(ctx, s.key.name())
	if errors.Is(err, state.ErrNotFound) || err != nil && current.TolerateUnreadable(err) == nil {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read a stored answer: %w", err)
	}
	if !current.PlanOnly {
		_ = shelf.Touch(ctx, s.key.name()) // This restarts its retention. A cache that cannot be written cannot expire either.
	}
	answers := decodeAnswers(data)
	if len(answers) == 0 {
		current.Warn(fmt.Sprintf("unreadable answer answers/%s; its question is asked again", s.key.name()))
	}
	for _, stored := range slices.Backward(answers) {
		if holds, err := s.holdsHere(ctx, &stored); err != nil {
			return nil, err
		} else if holds {
			return &stored, nil
		}
	}
	return nil, nil
}

// holdsHere takes an agent's answer only from the same tree or from an ancestor commit.
func (s *AnswerSlot) holdsHere(ctx context.Context, stored *Answer) (bool, error) {
	if s.fits != nil && !s.fits(stored) {
		return false, nil
	}
	if !s.key.readsCheckout {
		return true, nil
	}
	tree, err := s.answers.Tree(ctx)
	if err != nil || stored.Tree == tree.Digest {
		return err == nil, err
	}
	return s.answers.session.IsAncestor(ctx, stored.Commit, s.answers.session.Head.Commit), nil
}

// Keep implements [Slot].
func (s *AnswerSlot) Keep(ctx context.Context, stored Answer) error {
	if s.key.readsCheckout {
		tree, err := s.answers.Tree(ctx)
		if err != nil {
			return fmt.Errorf("store an answer: %w", err)
		}
		stored.Tree, stored.Commit = tree.Digest, tree.Commit
	}
	err := s.answers.session.Store.Shelf(state.Answers).Update(ctx, s.key.name(), func(old []byte) ([]byte, error) {
		others := slices.DeleteFunc(decodeAnswers(old), func(other Answer) bool { return other.Tree == stored.Tree })
		others = others[max(0, len(others)+1-maxVersions):]
		return json.Marshal(answerFile{SchemaVersion: 1, Answers: append(others, stored)})
	})
	if err != nil {
		return fmt.Errorf("store an answer: %w", err)
	}
	return nil
}
