package answer

import (
	"github.com/clawrun/clawrun/state"
)

// FileGroup is a feature as a provider proposes it.
type FileGroup struct {
	Title   string            `json:"title"`
	Summary string            `json:"summary"`
	Kind    state.FeatureKind `json:"kind"`
	Files   []string          `json:"files"`
}
