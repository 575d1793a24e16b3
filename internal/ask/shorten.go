package ask

import (
	"context"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/provider"
)

// leastToShorten keeps a shortened prompt above the size whose overflow stops a run.
const leastToShorten = 10 << 10

// Shortening is a question that cannot be split, but can show less code if it is too long for the model.
type Shortening struct {
	Prompt string
	// Within returns the prompt for a smaller budget in bytes. If it is nil, there is none.
	Within func(budget int) string
	// Question returns the question with this prompt. Its slot must take an answer that is only an Overflow.
	Question func(prompt string) (*Question[Answer], error)
}

// Ask halves the prompt until it is answered. Each overflow is stored, so that no later run sends that prompt.
func (s Shortening) Ask(ctx context.Context) (*Answer, error) {
	for prompt := s.Prompt; ; {
		q, err := s.Question(prompt)
		if err != nil {
			return nil, err
		}
		stored, err := q.Ask(ctx)
		known := err == nil && stored.Overflow
		if known {
			err = &provider.Error{Kind: provider.Overflow, Message: "the prompt is too long for the model"}
		}
		if failure.ProviderKind(err) != provider.Overflow {
			return stored, err
		}
		size := len(prompt)
		if s.Within != nil && size >= leastToShorten {
			prompt = s.Within(size / 2)
		}
		if len(prompt) > size*3/4 {
			return nil, err
		}
		if !known {
			if err := Keep(ctx, q.Asker, q.Slot, Answer{Overflow: true}); err != nil {
				return nil, err
			}
		}
	}
}
