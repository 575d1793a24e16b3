package anchor

import (
	"slices"
	"sync"

	"github.com/clawrun/clawrun/state"
)

// Tree is the content of a checkout. It must not change while an Index uses it.
type Tree interface {
	Paths() []string
	Has(path string) bool
	Read(path string) ([]byte, error)
	Digest(path string) (string, error)
}

// Place is where a finding's cited code stands in a tree.
type Place struct {
	Path       string
	Start, End int
	// File is the digest of the file at Path.
	File string
}

// Index relates the known findings to one tree. It is safe for concurrent use.
type Index struct {
	// Follow, if set before the first use, says where a line that a run saw stands in the tree.
	Follow func(runID, path string, line int) int

	// Salt, if set before the first use, goes into the ids of new findings.
	Salt string

	mu    sync.Mutex
	files sources
	// search is built when cited code is first missing from its file. Unless searchCovers is nil, it serves only those anchors.
	search       *treeSearch
	searchCovers map[state.Anchor]bool
	sifts        int
	// isReserved is nil, or knows the ids of stored findings that were not added.
	isReserved func(id string) bool

	known  map[string]*entry
	byCode map[string][]*entry
	byHome map[home][]*entry
	// byPath groups entries by the file that they cite, and byFirst by the first line of their code.
	byPath  map[string][]*entry
	byFirst map[uint64][]*entry
}

// home is cited code in the file that it was last reported in.
type home struct{ path, code string }

// entry is what identity needs of a known finding.
type entry struct {
	id, signature string
	// runID names the run that made the finding.
	runID    string
	status   state.FindingStatus
	severity state.Severity
	wording  wording
	cited    state.Evidence
	anchor   *state.Anchor
	seenIn   []string

	sighting *sighting // nil until looked for
	replaced bool
}

// NewIndex returns an index of the known findings. It reads no file until one is needed.
func NewIndex(tree Tree, known []state.Finding) *Index {
	index := &Index{
		files:   sources{tree: tree, parsed: map[string]*source{}},
		known:   make(map[string]*entry, len(known)),
		byCode:  map[string][]*entry{},
		byHome:  map[home][]*entry{},
		byPath:  map[string][]*entry{},
		byFirst: map[uint64][]*entry{},
	}
	index.Add(known...)
	return index
}

// Add inserts findings, or replaces those with the same id.
func (x *Index) Add(findings ...state.Finding) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range findings {
		added := newEntry(&findings[i])
		if old := x.known[added.id]; old != nil {
			old.replaced = true
		}
		x.known[added.id] = added
		x.byPath[added.cited.Path] = append(x.byPath[added.cited.Path], added)
		if added.anchor != nil {
			at := home{added.cited.Path, added.anchor.Code}
			x.byHome[at] = append(x.byHome[at], added)
			x.byCode[at.code] = append(x.byCode[at.code], added)
			first := firstHash(added.anchor)
			x.byFirst[first] = append(x.byFirst[first], added)
		}
	}
}

// Reserve keeps new findings from taking the id of a stored one that was not added.
func (x *Index) Reserve(isReserved func(id string) bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.isReserved = isReserved
}

// Holder returns a test of whether one of these files has an anchor's code. Only a finding whose code
// a file has, or that cites it, can be matched with a report on it. The test needs First, Lines and Code.
func (x *Index) Holder(paths []string) func(*state.Anchor) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	byLine := map[string][]*source{}
	for _, path := range paths {
		if file := x.files.get(path); file != nil {
			for _, hash := range file.distinctHashes() {
				byLine[formatHash(hash)] = append(byLine[formatHash(hash)], file)
			}
		}
	}
	return func(anchor *state.Anchor) bool {
		return slices.ContainsFunc(byLine[anchor.First], func(file *source) bool { return file.has(anchor) })
	}
}

// IDsCiting returns the ids of the findings whose first evidence is in one of these files.
func (x *Index) IDsCiting(paths []string) (ids []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		for _, e := range x.byPath[path] {
			if !e.replaced {
				ids = append(ids, e.id)
			}
		}
	}
	return ids
}

func newEntry(finding *state.Finding) *entry {
	made := &entry{
		id: finding.ID, runID: finding.CreatedByRunID, signature: finding.Signature, status: finding.Status, severity: finding.Severity,
		wording: wording{category: finding.Category, title: finding.Title, reasoning: finding.Reasoning},
		seenIn:  slices.Clone(finding.SeenIn),
	}
	if len(finding.Evidence) > 0 {
		made.cited = finding.Evidence[0]
		if finding.Anchor != nil {
			made.anchor = new(*finding.Anchor)
		}
	}
	return made
}

// Current returns the finding as it reads at place: its evidence is moved there.
func Current(finding state.Finding, place Place) state.Finding {
	if len(finding.Evidence) == 0 || place.Path == "" {
		return finding
	}
	if finding.Anchor != nil {
		finding.Anchor = new(*finding.Anchor)
		finding.Anchor.File = place.File
	}
	finding.Evidence = moveEvidence(finding.Evidence, place)
	return finding
}

// moveEvidence puts the first piece at place. Others in its file have no anchor of
// their own and move by as much.
func moveEvidence(evidence []state.Evidence, place Place) []state.Evidence {
	first, moved := evidence[0], slices.Clone(evidence)
	shift := func(line state.Line) state.Line {
		if line <= 0 || first.StartLine <= 0 {
			return line
		}
		return max(1, line+state.Line(place.Start)-first.StartLine)
	}
	for i, piece := range moved {
		if piece.Path == first.Path {
			moved[i].Path, moved[i].StartLine, moved[i].EndLine = place.Path, shift(piece.StartLine), shift(piece.EndLine)
		}
	}
	moved[0].StartLine, moved[0].EndLine = state.Line(place.Start), state.Line(place.End)
	return moved
}
