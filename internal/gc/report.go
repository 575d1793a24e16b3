package gc

import "github.com/clawrun/clawrun/internal/scratch"

// Kind is a sort of thing that is collected.
type Kind string

// The kinds. A run includes its plan, result and report.
const (
	KindTree     Kind = "tree"
	KindTemp     Kind = "temp"
	KindRun      Kind = "run"
	KindAnswers  Kind = "answers"
	KindFindings Kind = "findings"
	KindRescue   Kind = "rescue"
	KindUnknown  Kind = "unknown"
)

// Action is what became of a thing, or would in a dry run.
type Action string

// The actions. Rescued means removed after a rescue.
const (
	Removed Action = "remove"
	Rescued Action = "rescue"
	Kept    Action = "keep"
	Failed  Action = "failed"
)

// Item is one thing that was judged.
type Item struct {
	Kind   Kind         `json:"kind"`
	Name   scratch.Path `json:"name"`
	Action Action       `json:"action"`
	Bytes  int64        `json:"bytes"`
	Reason string       `json:"reason"`
}

// Report is the outcome of a collection. Records within their retention are not in it.
type Report struct {
	DryRun bool `json:"dryRun"`
	// Bytes is the size of what was or would be removed.
	Bytes int64  `json:"bytes"`
	Items []Item `json:"items"`
	// Rescues is the ledger, less what expired.
	Rescues []Rescue `json:"rescues"`
}

func (r *Report) add(item Item) {
	r.Items = append(r.Items, item)
	if item.Action == Removed || item.Action == Rescued {
		r.Bytes += item.Bytes
	}
}

func newItem(kind Kind, name string, bytes int64) Item {
	return Item{Kind: kind, Name: scratch.Path(name), Bytes: bytes}
}

func (i Item) with(action Action, reason string) Item {
	i.Action, i.Reason = action, reason
	return i
}

func (i Item) kept(reason string) Item    { return i.with(Kept, reason) }
func (i Item) removed(reason string) Item { return i.with(Removed, reason) }

// unless marks the item as failed if err is not nil.
func (i Item) unless(err error) Item {
	if err != nil {
		return i.with(Failed, err.Error())
	}
	return i
}
