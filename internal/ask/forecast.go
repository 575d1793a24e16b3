package ask

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// replyTokens is what a reply is expected to take where nothing better is known.
	replyTokens = 2000
	// maxSamples is how many of the latest questions of each sort a forecast rests on.
	maxSamples   = 50
	samplesEntry = "questions.json"
)

const samplesShelf state.ShelfName = "costs"

// sample is what one question took, beside the estimate of its first call.
type sample struct {
	FirstTokens int `json:"firstTokens"`
	state.Usage
}

// samples are filed by the sort of question, oldest first.
type samples map[string][]sample

func decodeSamples(data []byte) samples {
	var all samples
	if json.Unmarshal(data, &all) != nil || all == nil {
		return samples{}
	}
	return all
}

// sort is the same for questions of one kind, to one reviewer, with as many look-ups.
func (q *Question[T]) sort() string {
	return text.ShortDigest(q.Client.Identity(), q.Request.SchemaName, strconv.Itoa(q.lookups))
}

// storeSamples adds to the stored ones. If that fails, forecasts rest on older questions.
func (a *Asker) storeSamples(ctx context.Context, added samples) {
	if len(added) == 0 {
		return
	}
	_ = a.options.Store.Shelf(samplesShelf).Update(ctx, samplesEntry, func(old []byte) ([]byte, error) {
		all := decodeSamples(old)
		for sort, latest := range added {
			latest = append(all[sort], latest...)
			all[sort] = latest[max(0, len(latest)-maxSamples):]
		}
		return json.Marshal(all)
	})
}

// Forecast is what a question may cost.
type Forecast struct {
	// First is the input of its first call. Likely and Most are all its calls, with their replies.
	First, Likely, Most Estimate
	MostCalls           int
	// IsFromHistory says that Likely follows the reviewer's earlier answers, and is no guess.
	IsFromHistory bool
}

// Forecast asks nothing.
func (q *Question[T]) Forecast(ctx context.Context) Forecast {
	a := q.Asker
	a.samplesRead.Do(func() {
		data, _ := a.options.Store.Shelf(samplesShelf).Get(ctx, samplesEntry) // Without it there is a guess.
		a.storedSamples = decodeSamples(data)
	})
	earlier := a.storedSamples[q.sort()]
	first := q.estimate(q.conversation.next(q.Request))
	forecast := Forecast{First: first, MostCalls: 1 + TurnsFor(q.lookups), IsFromHistory: len(earlier) > 0}
	if !forecast.IsFromHistory {
		// The guess is up to two turns, each of which adds as much as a reply to the calls after it.
		turns := min(2, TurnsFor(q.lookups))
		earlier = []sample{{Usage: state.Usage{Calls: 1 + turns, InputTokens: replyTokens * turns * (turns + 1) / 2, OutputTokens: replyTokens}}}
	}
	var was, would state.Usage
	for _, one := range earlier {
		was = was.Plus(one.Usage)
		would.InputTokens += max(0, one.InputTokens+one.Calls*(first.Tokens-one.FirstTokens))
	}
	price := func(input int) Estimate {
		estimate := estimateOf(q.Client, provider.Usage{
			InputTokens: input, CachedTokens: input * was.CachedTokens / max(1, was.InputTokens), OutputTokens: was.OutputTokens / len(earlier),
		})
		if !estimate.Priced {
			estimate.USD = float64(estimate.Tokens) * was.CostUSD / float64(max(1, was.InputTokens+was.OutputTokens))
		}
		return estimate
	}
	likely := would.InputTokens / len(earlier)
	forecast.Likely = price(likely)
	// At the most, the first turn brings all the results, and no call is cached.
	was.CachedTokens = 0
	forecast.Most = price(max(likely, forecast.MostCalls*first.Tokens+(forecast.MostCalls-1)*ApproxTokens(q.conversation.room())))
	return forecast
}
