package change

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/text"
)

// maxShownBytes bounds the changed lines of one file.
const maxShownBytes = repo.DefaultMaxFileBytes

const editedInside = "uncommitted edits inside a submodule; review it with --root"

// edit is what happened to one file. Its source has no lines if the file is gone.
type edit struct {
	// rules are the team's rules for the file.
	rules rules.Choice
	*source
	change repo.Change
	// notes say in the header what the lines cannot.
	notes []string
	rows  []prompt.Row
	// unlisted counts the changed lines that a note stands for.
	unlisted int
	// before is the file as it was.
	before func() *source
	// units divides the rows. own holds those that no row stands for, and ofRow those of each row.
	units, own []*Unit
	ofRow      map[rowID][]*Unit
	// narrowed is set if the file has other changes, which were read before.
	narrowed bool
	// isSummary is set if the rows are not the file's own lines, and so are one unit.
	isSummary bool
}

// readEdit returns what is shown of a change and what is not. Either may be nil.
func (l *library) readEdit(ctx context.Context, change repo.Change, isLockfile bool) (*edit, *Gap) {
	total := change.CountLines()
	gap := func(reason string, byRule bool) (*edit, *Gap) {
		return nil, &Gap{Path: change.Path, Reason: reason, ChangedLines: total, ByRule: byRule}
	}
	switch {
	case l.tree.Withholds(change.Path) && !mapper.LikelySecret(change.Path) && mapper.IsCode(change.Path):
		return gap("code that had a secret file's name, so it can be neither shown nor passed; add it in one change and delete that file in another", false)
	case l.tree.Withholds(change.Path):
		_, withheld := gap("a likely secret file", true)
		return renameOfSecret(change), withheld
	case change.EditedInside && change.Target == "":
		return gap(editedInside, true)
	case change.Truncated:
		return gap("the change removes more lines than can be shown", false)
	case change.Special == repo.Submodule && change.Target == "" && change.Kind == repo.Added:
		return gap("another repository, which git does not track here", true)
	case change.Special == repo.Device || change.Special == repo.Unlistable:
		return gap(string(change.Special), change.Special == repo.Device)
	}
	e := &edit{change: change, notes: notesOn(change)}
	var content []byte
	hunks := l.tree.Hunks(change)
	if change.Special != "" && change.OldMode == "" {
		hunks = nil // The notes give both targets.
	} else if change.Special == "" && change.Kind != repo.Deleted && (len(hunks) > 0 || l.tree.Has(change.Path)) {
		var err error
		if content, err = l.tree.ReadLarge(change.Path); err != nil {
			return gap("it cannot be read: "+err.Error(), false)
		}
	}
	if mapper.IsBinary(content) {
		content = nil
		if len(hunks) > 0 {
			return gap("not text", isLockfile)
		}
	}
	e.source = newSource(change.Path, text.Lines(content))
	if change.Kind == repo.Added && len(hunks) == 0 && len(e.lines) > 0 {
		total = len(e.lines)
		return gap("the change adds more lines than can be shown", false)
	}
	hunks = l.withoutFormatChanges(ctx, e, content, hunks)
	old := repo.Undo(e.lines, hunks)
	e.before = sync.OnceValue(func() *source { return newSource(change.Path, old) })
	if isLockfile {
		return e, e.summarize(old)
	}
	e.rows = prompt.ChangedRows(e.lines, hunks)
	shortenLongLines(e.rows, hunks)
	withheld := e.withhold(old)
	if prompt.SizeOfRows(e.rows) > maxShownBytes {
		return gap("the change adds more lines than can be shown", false)
	}
	e.unlisted = total - len(e.rows)
	if withheld != nil {
		e.unlisted -= withheld.ChangedLines
		if len(e.rows) == 0 && change.Kind == repo.Modified && change.Mode == "" {
			withheld.ChangedLines = total
			return nil, withheld
		}
	}
	if change.EditedInside {
		_, withheld = gap(editedInside, true)
	}
	l.changed[change.Path] = e.source
	return e, withheld
}

// renameOfSecret shows that an ordinary file has left its place or come to one, and nothing of its lines. It returns nil for any other change.
func renameOfSecret(change repo.Change) *edit {
	if change.Kind != repo.Renamed || mapper.LikelySecret(change.OldPath) == mapper.LikelySecret(change.Path) {
		return nil
	}
	none := newSource(change.Path, nil)
	notes := append(notesOn(change), "a likely secret file, so its lines are not shown")
	return &edit{source: none, change: change, notes: notes, before: func() *source { return none }}
}

// withhold removes the rows that no reviewer could use.
func (e *edit) withhold(old []string) *Gap {
	if !isNotebook(e.path) {
		return nil
	}
	const reason = "the outputs of a notebook"
	before, was := len(e.rows), outputLines(old)
	e.hidden = outputLines(e.lines)
	e.rows = slices.DeleteFunc(e.rows, func(r prompt.Row) bool {
		return r.Kind == prompt.Removed && was[r.Number] || r.Kind == prompt.Added && e.hidden[r.Number]
	})
	if len(e.rows) == before {
		return nil
	}
	e.notes = append(e.notes, "without "+reason)
	return &Gap{Path: e.path, Reason: reason, ChangedLines: before - len(e.rows), ByRule: true}
}

const maxTargetBytes = 200

func notesOn(change repo.Change) []string {
	var notes []string
	switch {
	case change.Kind == repo.Added:
		notes = append(notes, "new")
	case change.Kind == repo.Deleted && change.Mode == "":
		notes = append(notes, "deleted")
	case change.Kind == repo.Renamed:
		notes = append(notes, "renamed from "+prompt.ShowPath(change.OldPath))
	}
	target := func(name string) string { return prompt.ShowPath(text.Clip(name, maxTargetBytes)) }
	switch was, is := kindOfMode(change.OldMode), kindOfMode(change.Mode); {
	case was != is:
		notes = append(notes, fmt.Sprintf("was a %s and is now a %s", was, is))
	case change.OldMode != "":
		notes = append(notes, fmt.Sprintf("mode changed from %s to %s", change.OldMode, change.Mode))
	case change.Mode == repo.ExecutableMode:
		notes = append(notes, "executable")
	case change.Special != "":
		notes = append(notes, string(change.Special))
		if len(change.Hunks) > 0 && len(change.Hunks[0].Removed) > 0 {
			notes = append(notes, "it pointed to "+target(change.Hunks[0].Removed[0]))
		}
	}
	if change.Target != "" {
		notes = append(notes, "it now points to "+target(change.Target))
	}
	return notes
}

func kindOfMode(mode string) string {
	switch mode {
	case repo.SymlinkMode:
		return string(repo.Symlink)
	case repo.SubmoduleMode:
		return string(repo.Submodule)
	default:
		return "regular file"
	}
}

func (e *edit) header(partial bool) string {
	if partial || e.narrowed {
		return prompt.FileHeader(e.path, append(slices.Clip(e.notes), "the rest of its change is reviewed apart")...)
	}
	return prompt.FileHeader(e.path, e.notes...)
}
