package ask

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxVersions bounds how many trees one question keeps an answer for.
const maxVersions = 16

// AnswerSlot is the [Slot] of one key.
type AnswerSlot struct {
	// OnlyOnItsTree, unless nil, picks the answers of an agent that do not carry over to later commits.
	OnlyOnItsTree func(*Answer) bool

	answers *Answers
	key     Key
	fits    func(*Answer) bool
	// unfinished is the stored conversation, as Find last saw it.
	unfinished []provider.Turn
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
	file, err := readAnswerFile(ctx, s.answers.session, s.key)
	if err != nil {
		return nil, err
	}
	s.unfinished = file.Turns
	for _, stored := range slices.Backward(file.Answers) {
		if holds, err := s.holdsHere(ctx, &stored); err != nil {
			return nil, err
		} else if holds {
			return &stored, nil
		}
	}
	return nil, nil
}

// readAnswerFile returns an empty file if there is none that can be trusted.
func readAnswerFile(ctx context.Context, s *session.Session, key Key) (answerFile, error) {
	shelf := s.Store.Shelf(state.Answers)
	data, err := shelf.Get(ctx, key.name())
	if errors.Is(err, state.ErrNotFound) || err != nil && s.TolerateUnreadable(err) == nil {
		return answerFile{}, nil
	}
	if err != nil {
		return answerFile{}, fmt.Errorf("read a stored answer: %w", err)
	}
	if !s.PlanOnly {
		_ = shelf.Touch(ctx, key.name()) // This restarts its retention. A cache that cannot be written cannot expire either.
	}
	file, intact := decodeAnswerFile(key.name(), data)
	if !intact {
		s.Warn(fmt.Sprintf("unreadable answer answers/%s; its question is asked again", key.name()))
	}
	return file, nil
}

// holdsHere checks what an answer rests on beside its prompt. For a model that is its look-ups.
// An agent may have read anything, so its answer must be from this tree or from an ancestor commit.
func (s *AnswerSlot) holdsHere(ctx context.Context, stored *Answer) (bool, error) {
	if s.fits != nil && !s.fits(stored) {
		return false, nil
	}
	for _, made := range stored.Lookups {
		if text.DigestOf(s.answers.lookups.Answer(ctx, made.Name, made.Arguments)) != made.Digest {
			return false, context.Cause(ctx)
		}
	}
	if !s.key.readsCheckout {
		return true, nil
	}
	tree, err := s.answers.Tree(ctx)
	if err != nil || stored.Tree == tree.Digest {
		return err == nil, err
	}
	if s.OnlyOnItsTree != nil && s.OnlyOnItsTree(stored) {
		return false, nil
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
	return s.update(ctx, func(file *answerFile) {
		others := slices.DeleteFunc(file.Answers, func(other Answer) bool {
			return other.Tree == stored.Tree && slices.Equal(other.Lookups, stored.Lookups)
		})
		file.Answers, file.Turns = append(others[max(0, len(others)+1-maxVersions):], stored), nil
	})
}

func (s *AnswerSlot) update(ctx context.Context, change func(*answerFile)) error {
	err := s.answers.session.Store.Shelf(state.Answers).Update(ctx, s.key.name(), func(old []byte) ([]byte, error) {
		file, _ := decodeAnswerFile(s.key.name(), old)
		change(&file)
		return file.encode(s.key.name())
	})
	if err != nil {
		return fmt.Errorf("store an answer: %w", err)
	}
	return nil
}
