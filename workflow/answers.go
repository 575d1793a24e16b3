package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxAnswerVersions bounds how many trees one question keeps an agent's answer for.
const maxAnswerVersions = 16

// storedAnswer is a reply that was checked against its question and redacted.
type storedAnswer struct {
	// Tree and Commit say what an agent could read beside its prompt. Commit is empty for a dirty tree.
	Tree   string `json:"tree,omitempty"`
	Commit string `json:"commit,omitempty"`

	Findings []answer.Finding `json:"findings,omitempty"`
	Dropped  []Drop           `json:"dropped,omitempty"`
	// Overflow says that the question was too long for the model, so that its halves are asked.
	Overflow     bool                 `json:"overflow,omitempty"`
	Verification *answer.Verification `json:"verification,omitempty"`
	Revalidation *answer.Revalidation `json:"revalidation,omitempty"`
	Groups       []fileGroup          `json:"groups,omitempty"`
}

// answerFile holds the answers to one question, oldest first.
type answerFile struct {
	SchemaVersion int            `json:"schemaVersion"`
	Answers       []storedAnswer `json:"answers"`
}

// answerKey identifies a whole question.
type answerKey struct {
	digest string
	// readsCheckout is set if the answer may depend on more than the prompt.
	readsCheckout bool
}

func keyFor(client *provider.Client, schema json.RawMessage, prompt string) answerKey {
	return answerKey{digest: text.DigestOf(client.Identity(), string(schema), prompt), readsCheckout: client.ReadsCheckout()}
}

func (k answerKey) name() string { return k.digest + ".json" }

// answerStore keeps answers outside every lease, so that a fenced or killed holder's still count.
type answerStore struct {
	session *session
	survey  *survey
	// fresh hides what is stored.
	fresh bool

	mu           sync.Mutex
	tree, commit string
	isAncestor   map[string]bool
}

func (s *session) newAnswerStore(v *survey, fresh bool) *answerStore {
	return &answerStore{session: s, survey: v, fresh: fresh, isAncestor: map[string]bool{}}
}

// find returns nil if the question has no answer that holds here.
func (a *answerStore) find(ctx context.Context, key answerKey) (*storedAnswer, error) {
	if a.fresh {
		return nil, nil
	}
	data, err := a.session.store.Shelf(state.Answers).Get(ctx, key.name())
	if errors.Is(err, state.ErrNotFound) || err != nil && a.session.tolerateUnreadable(err) == nil {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read a stored answer: %w", err)
	}
	a.markUsed(ctx, key)
	answers := decodeAnswers(data)
	if len(answers) == 0 {
		a.session.warn(fmt.Sprintf("unreadable answer answers/%s; its question is asked again", key.name()))
	}
	for _, stored := range slices.Backward(answers) {
		if !key.readsCheckout {
			return &stored, nil
		}
		if holds, err := a.holdsHere(ctx, stored); holds || err != nil {
			return &stored, err
		}
	}
	return nil, nil
}

func decodeAnswers(data []byte) []storedAnswer {
	var file answerFile
	if json.Unmarshal(data, &file) != nil || file.SchemaVersion != 1 {
		return nil
	}
	return file.Answers
}

// put stores an answer even if ctx has ended, since it is paid for.
func (a *answerStore) put(ctx context.Context, key answerKey, stored storedAnswer) error {
	ctx, cancel := a.session.closing(ctx)
	defer cancel()
	shelf := a.session.store.Shelf(state.Answers)
	encode := func(old []byte) ([]byte, error) {
		others := slices.DeleteFunc(decodeAnswers(old), func(other storedAnswer) bool { return other.Tree == stored.Tree })
		others = others[max(0, len(others)+1-maxAnswerVersions):]
		return json.Marshal(answerFile{SchemaVersion: 1, Answers: append(others, stored)})
	}
	var err error
	if key.readsCheckout {
		if stored.Tree, stored.Commit, err = a.site(ctx); err == nil {
			err = shelf.Update(ctx, key.name(), encode)
		}
	} else {
		var data []byte
		if data, err = encode(nil); err == nil {
			err = shelf.Put(ctx, key.name(), data)
		}
	}
	if err != nil {
		return fmt.Errorf("store an answer: %w", err)
	}
	return nil
}

// holdsHere reports whether an agent gave this answer on the same tree or on an ancestor commit.
func (a *answerStore) holdsHere(ctx context.Context, stored storedAnswer) (bool, error) {
	tree, _, err := a.site(ctx)
	if err != nil || stored.Tree == tree {
		return err == nil, err
	}
	head := a.session.head.Commit
	if stored.Commit == "" || head == "" {
		return false, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, asked := a.isAncestor[stored.Commit]; !asked {
		// A commit that this clone lacks is no ancestor.
		is, err := a.session.checkout.IsAncestor(ctx, stored.Commit, head)
		a.isAncestor[stored.Commit] = is && err == nil
	}
	return a.isAncestor[stored.Commit], nil
}

// site identifies what a program that runs in the checkout can read.
func (a *answerStore) site(ctx context.Context) (tree, commit string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tree != "" {
		return a.tree, a.commit, nil
	}
	s := a.session
	var parts []string
	paths := a.survey.snapshot.Paths()
	if s.head.Commit != "" {
		seen, err := s.lookAtTree(ctx)
		if err != nil {
			return "", "", fmt.Errorf("identify the tree: %w", err)
		}
		parts, paths = []string{seen.id, s.checkout.Prefix}, seen.dirty
		if len(paths) == 0 {
			a.commit = s.head.Commit
		}
	}
	for _, path := range paths {
		digest, _ := a.survey.snapshot.Digest(path) // A deleted or unreadable file counts by its path.
		parts = append(parts, path, digest)
	}
	a.tree = text.DigestOf(parts...)
	return a.tree, a.commit, nil
}

// workTree is the head's tree id, and the paths that differ from it.
type workTree struct {
	id    string
	dirty []string
}

// lookAtTree asks git until it has an answer, which then stands for the session.
func (s *session) lookAtTree(ctx context.Context) (*workTree, error) {
	if seen := s.workTree.Load(); seen != nil {
		return seen, nil
	}
	id, err := s.checkout.Git(ctx, "rev-parse", s.head.Commit+"^{tree}")
	if err != nil {
		return nil, err
	}
	dirty, err := s.checkout.DirtyPaths(ctx, s.place.ignored)
	if err != nil {
		return nil, err
	}
	seen := &workTree{id: string(id), dirty: dirty}
	s.workTree.Store(seen)
	return seen, nil
}
