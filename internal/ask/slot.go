package ask

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxVersions bounds how many trees one question keeps an answer for.
const maxVersions = 16

// answerSlot is the [Slot] of a [Kind]'s question.
type answerSlot struct {
	asker *Asker
	key   string
	// byAgent is set if the answer may depend on any file.
	byAgent           bool
	fits, carriesOver func(*Answer) bool

	// revision and unfinished are the file's revision and its conversation, as Find last saw them.
	revision       int
	unfinished     []provider.Turn
	unfinishedCost Cost
}

// Find implements [Slot].
func (s *answerSlot) Find(ctx context.Context) (*Answer, error) {
	file, err := s.asker.readAnswers(ctx, s.key)
	if err != nil {
		return nil, err
	}
	counts := func(fresh string) bool { return s.asker.options.Fresh == "" || s.asker.options.Fresh == fresh }
	s.revision, s.unfinished = file.Revision, nil
	if counts(file.TurnsFresh) {
		s.unfinished, s.unfinishedCost = file.Turns, file.TurnsCost
	}
	for _, stored := range slices.Backward(file.Answers) {
		if !counts(stored.Fresh) || s.fits != nil && !stored.Overflow && !s.fits(&stored) {
			continue
		}
		if holds, err := s.holdsHere(ctx, &stored); err != nil {
			return nil, err
		} else if holds {
			s.asker.countAnswer(s.key, stored.Cost)
			return &stored, nil
		}
	}
	return nil, nil
}

// readAnswers returns an empty file if there is none that can be trusted.
func (a *Asker) readAnswers(ctx context.Context, key string) (answerFile, error) {
	shelf, name := a.options.Store.Shelf(state.Answers), key+".json"
	data, err := shelf.Get(ctx, name)
	if unreadable, is := errors.AsType[*state.UnreadableError](err); is {
		a.options.Warn(unreadable.Error())
		return answerFile{}, nil
	}
	if errors.Is(err, state.ErrNotFound) {
		return answerFile{}, nil
	}
	if err != nil {
		return answerFile{}, fmt.Errorf("read a stored answer: %w", err)
	}
	if !a.options.ReadOnly {
		_ = shelf.Touch(ctx, name) // This restarts its retention. A cache that cannot be written cannot expire either.
	}
	file, intact := decodeAnswerFile(name, data)
	if !intact {
		a.options.Warn(fmt.Sprintf("unreadable answer answers/%s; its question is asked again", name))
	}
	return file, nil
}

// holdsHere checks what an answer rests on beside its prompt. For a model that is its look-ups, which
// need no repeating on the tree that they were made on. An agent may have read anything.
func (s *answerSlot) holdsHere(ctx context.Context, stored *Answer) (bool, error) {
	if stored.Overflow || !s.byAgent && len(stored.Lookups) == 0 {
		return true, nil
	}
	code := s.asker.options.Tree
	tree, _, err := code.Identify(ctx, s.byAgent)
	if err != nil || stored.Tree == tree {
		return err == nil, err
	}
	if s.byAgent {
		return s.carriesOver != nil && s.carriesOver(stored) && code.Follows(ctx, stored.Commit), nil
	}
	calls := make([]provider.ToolCall, len(stored.Lookups))
	for i, made := range stored.Lookups {
		calls[i] = provider.ToolCall{Name: made.Name, Arguments: made.Arguments}
	}
	for i, result := range code.LookUp(ctx, calls) {
		if text.DigestOf(result.Text) != stored.Lookups[i].Digest {
			return false, context.Cause(ctx)
		}
	}
	return true, nil
}

// Keep implements [Slot].
func (s *answerSlot) Keep(ctx context.Context, stored Answer) (err error) {
	stored.Fresh = s.asker.options.Fresh
	if s.byAgent || len(stored.Lookups) > 0 {
		if stored.Tree, stored.Commit, err = s.asker.options.Tree.Identify(ctx, s.byAgent); err != nil {
			return fmt.Errorf("store an answer: %w", err)
		}
	}
	err = s.update(ctx, func(file *answerFile) error {
		if file.Revision > s.revision {
			return ErrOvertaken
		}
		others := slices.DeleteFunc(file.Answers, func(other Answer) bool { return other.Tree == stored.Tree && slices.Equal(other.Listed, stored.Listed) })
		file.Answers, file.Turns, file.TurnsFresh = append(others[max(0, len(others)+1-maxVersions):], stored), nil, ""
		file.Revision, file.TurnsCost = s.revision+1, Cost{}
		return nil
	})
	if err == nil {
		s.revision++
		s.asker.countAnswer(s.key, stored.Cost)
	}
	return err
}

func (s *answerSlot) update(ctx context.Context, change func(*answerFile) error) error {
	name := s.key + ".json"
	err := s.asker.options.Store.Shelf(state.Answers).Update(ctx, name, func(old []byte) ([]byte, error) {
		file, _ := decodeAnswerFile(name, old)
		if err := change(&file); err != nil {
			return nil, err
		}
		return file.encode(name)
	})
	if err != nil {
		return fmt.Errorf("store an answer: %w", err)
	}
	return nil
}
