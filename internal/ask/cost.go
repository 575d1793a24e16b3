package ask

import (
	"math"
	"time"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// Cost is what answers took to get. It is stored with each, so that it is still known when they are reused.
type Cost struct {
	state.Usage
	// SentBytes is the text of every call: its prompt, and the look-ups so far with their results.
	SentBytes int `json:"sentBytes"`
	// Milliseconds is the time of the calls, one after another.
	Milliseconds int64 `json:"milliseconds"`
}

// Plus returns the sum of two costs.
func (c Cost) Plus(other Cost) Cost {
	sum := Cost{Usage: c.Usage.Plus(other.Usage), SentBytes: c.SentBytes + other.SentBytes, Milliseconds: c.Milliseconds + other.Milliseconds}
	sum.CostUSD = math.Round(sum.CostUSD*1e9) / 1e9 // So the sum prints without a tail of digits.
	return sum
}

func costOf(request provider.Request, used provider.Usage, took time.Duration) Cost {
	return Cost{Usage: UsageOf(used), SentBytes: request.Bytes() + len(request.ToolNote), Milliseconds: took.Milliseconds()}
}

// CostOfAnswers returns what the answers that this asker found or stored have cost, whichever run paid for them.
func (a *Asker) CostOfAnswers() (sum Cost) {
	a.tally.mu.Lock()
	defer a.tally.mu.Unlock()
	for _, cost := range a.tally.answers {
		sum = sum.Plus(cost)
	}
	return sum
}

func (a *Asker) countAnswer(key string, cost Cost) {
	a.tally.mu.Lock()
	defer a.tally.mu.Unlock()
	if a.tally.answers == nil {
		a.tally.answers = map[string]Cost{}
	}
	a.tally.answers[key] = cost
}
