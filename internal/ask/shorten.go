package ask

import (
	"context"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/provider"
)

// leastToShorten keeps a shortened prompt above the size whose overflow stops a run.
const leastToShorten = 10 << 10

// ErrTooLong stands for an overflow that an earlier call met.
var ErrTooLong = &provider.Error{Kind: provider.Overflow, Message: "the prompt is too long for the model"}

// Shortening is a question that cannot be split, but can show less code if it is too long for the model.
type Shortening struct {
	// Budget is the size limit of the first prompt, and Within returns the question for a limit.
	Budget int
	Within func(budget int) *Question[Answer]
}

// Ask halves the prompt until it is answered, and returns that question. Each overflow is stored, so that no later run sends that prompt.
func (s Shortening) Ask(ctx context.Context) (*Question[Answer], error) {
	for q := s.Within(s.Budget); ; {
		stored, err := q.Ask(ctx)
		known := err == nil && stored.Overflow
		if known {
			err = ErrTooLong
		}
		size := len(q.Request.Prompt)
		if failure.ProviderKind(err) != provider.Overflow || size < leastToShorten {
			return q, err
		}
		shorter := s.Within(size / 2)
		if len(shorter.Request.Prompt) > size*3/4 {
			return nil, err
		}
		if !known {
			if _, err := q.Keep(ctx, Answer{Overflow: true}); err != nil {
				return nil, err
			}
		}
		q = shorter
	}
}
