package change

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// Unit is the part of a change that lies in one block: its code, or else its prose and comments.
// What a header says of a file, such as that it was renamed, is a unit too.
type Unit struct {
	Path string `json:"path"`
	// Name is the declaration's, or "".
	Name string `json:"name,omitempty"`
	// Digest changes with the unit's content, and Place does not.
	Digest string `json:"digest"`
	Place  string `json:"place"`
	// Block is the mark of its block, or "" if that is gone. Start and End are the block's lines.
	Block string `json:"block,omitempty"`
	Start int    `json:"start,omitempty"`
	End   int    `json:"end,omitempty"`

	IsCode bool `json:"-"`
	// IsNew is set if the block has nothing of the base.
	IsNew bool `json:"-"`
	// Lines holds a digest of each changed line of code, wherever it stands.
	Lines []string `json:"-"`
}

// PlaceOfFile is the Place of the unit that stands for a whole file.
func PlaceOfFile(path string) string { return text.ShortDigest(path) }

// rowID tells a changed line from the others of its file.
type rowID struct {
	kind   prompt.RowKind
	number int
}

func idOf(r prompt.Row) rowID { return rowID{r.Kind, r.Number} }

// findUnits divides the edit's rows.
func (e *edit) findUnits() {
	e.ofRow = map[rowID][]*Unit{}
	if len(e.notes) > 0 || len(e.rows) == 0 {
		e.own = []*Unit{{
			Path: e.path, Digest: text.ShortDigest(e.path, strings.Join(e.notes, ";")), Place: PlaceOfFile(e.path),
			IsCode: !mapper.IsProse(e.path), IsNew: e.change.Kind == repo.Added, Block: e.blocks()[0].mark,
		}}
		e.units = slices.Clone(e.own)
	}
	if e.isSummary {
		for _, r := range e.rows {
			e.own[0].Digest, e.ofRow[idOf(r)] = text.ShortDigest(e.own[0].Digest, strconv.Itoa(int(r.Kind)), r.Text), e.own
		}
		return
	}
	named := map[string]block{}
	for _, b := range e.blocks() {
		named[b.Place] = b
	}
	var order []block
	byBlock := map[block][]prompt.Row{}
	for _, r := range e.rows {
		b := e.blockAt(r.At)
		if r.Kind == prompt.Removed {
			if old := e.before().blockAt(r.Number); old.Name != "" {
				// A declaration that is gone has no lines here.
				b = cmp.Or(named[old.Place], block{Block: outline.Block{Name: old.Name, Place: old.Place}})
			}
		}
		if byBlock[b] == nil {
			order = append(order, b)
		}
		byBlock[b] = append(byBlock[b], r)
	}
	copies, switched := map[string]int{}, e.linesSwitched()
	for _, b := range order {
		for _, unit := range e.unitsOf(b, byBlock[b], switched) {
			copies[unit.Digest]++
			unit.Digest = text.ShortDigest(unit.Digest, strconv.Itoa(copies[unit.Digest]))
			e.units = append(e.units, unit)
		}
	}
}

// linesSwitched counts the unchanged lines that the edit turns from comments into code, less those that it comments out.
func (e *edit) linesSwitched() (count int) {
	hasComment := false
	for _, r := range e.rows {
		side := e.sideOf(r)
		code := side.code()[r.Number-1]
		hasComment = hasComment || code != strings.TrimRight(side.lines[r.Number-1], " \t")
		if code != "" && !r.Resumed {
			count += 2*boolRank(r.Kind == prompt.Removed) - 1
		}
	}
	if !hasComment || e.unlisted > 0 {
		return 0
	}
	for sign, file := range map[int]*source{1: e.source, -1: e.before()} {
		for _, code := range file.code() {
			count += sign * boolRank(code != "")
		}
	}
	return count
}

// unitsOf makes the units of one block. A line that has both code and a comment is in both.
// In an edit that has switched lines on or off, comments count as code.
func (e *edit) unitsOf(b block, rows []prompt.Row, switched int) (units []*Unit) {
	code := &Unit{Path: e.path, Name: b.Name, Place: text.ShortDigest(e.path, b.Place), Block: b.mark, Start: b.Start, End: b.End}
	prose := new(*code)
	var changedCode, changedProse []string
	added := 0
	for _, r := range rows {
		side, sign := e.sideOf(r), strconv.Itoa(int(r.Kind))
		line, asCode := strings.TrimRight(side.lines[r.Number-1], " \t"), side.code()[r.Number-1]
		if switched != 0 && line != asCode {
			asCode, changedCode = line, append(changedCode, strconv.Itoa(switched))
		}
		if asCode != "" {
			changedCode = append(changedCode, sign+asCode)
			code.Lines = append(code.Lines, text.ShortDigest(sign, strings.TrimSpace(asCode)))
			e.ofRow[idOf(r)] = append(e.ofRow[idOf(r)], code)
		}
		if line != asCode {
			changedProse = append(changedProse, sign+line)
			e.ofRow[idOf(r)] = append(e.ofRow[idOf(r)], prose)
		}
		if r.Kind == prompt.Added {
			added++
		}
	}
	if len(changedCode) > 0 {
		code.IsCode, code.IsNew = true, added == len(rows) && added > b.End-b.Start
		code.Digest = text.ShortDigest(e.path, e.leadOf(b), b.mark, strings.Join(changedCode, "\n"))
		units = append(units, code)
	}
	if len(changedProse) > 0 || len(units) == 0 {
		prose.Digest = text.ShortDigest(e.path, b.Name, strings.Join(changedProse, "\n"))
		units = append(units, prose)
	}
	for _, r := range rows {
		if e.ofRow[idOf(r)] == nil { // A blank line.
			e.ofRow[idOf(r)] = units[:1]
		}
	}
	return units
}

// leadOf returns what a block's meaning depends on beside its code: the name of a declaration,
// and for a paragraph both ends of the code before it, since statements run in their order.
func (e *edit) leadOf(b block) string {
	if b.Name != "" {
		return b.Place
	}
	for line := b.Start - 1; line >= 1; line-- {
		if last := e.code()[line-1]; last != "" {
			before := e.code()[e.blockAt(line).Start-1 : line]
			return before[slices.IndexFunc(before, func(code string) bool { return code != "" })] + "\n" + last
		}
	}
	return ""
}

// narrowedTo returns the edit with only the rows of the wanted units, or nil if it has none of those.
func (e *edit) narrowedTo(wanted func(*Unit) bool) *edit {
	unwanted := func(unit *Unit) bool { return wanted != nil && !wanted(unit) }
	part, file := *e, *e.source
	part.units = slices.DeleteFunc(slices.Clone(e.units), unwanted)
	if len(part.units) == 0 {
		return nil
	}
	part.source, part.rows, file.added = &file, nil, map[int]bool{}
	for _, r := range e.rows {
		if slices.ContainsFunc(e.ofRow[idOf(r)], func(unit *Unit) bool { return !unwanted(unit) }) {
			part.rows = append(part.rows, r)
			file.added[r.At] = file.added[r.At] || r.Kind == prompt.Added
		}
	}
	part.narrowed = len(part.rows) < len(e.rows)
	return &part
}
