package change

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/text"
)

// placed is a piece with its address, a string of bits.
type placed struct {
	*piece
	weight  int
	address string
}

// partition returns groups of pieces that each fit.
//
// A piece hangs below the one whose declarations it uses most, and otherwise in its folder. That tree
// is cut from the top until each part fits. Nothing is packed, so a piece that grows, appears or
// moves alters its own group and leaves the other cuts where they were.
func partition(pieces []*piece, fits func([]placed) bool) [][]*piece {
	if len(pieces) == 0 {
		return nil
	}
	all := lists.Map(pieces, func(p *piece) placed { return placed{piece: p, weight: p.weight()} })
	if fits(all) {
		return [][]*piece{pieces}
	}
	parents := parentsOf(pieces)
	for i := range all {
		// A parent is its own child too, so that it stays with those of its folder.
		all[i].address = lineOf(pieces, parents, i) + addressOf(pieces[i])
	}
	slices.SortFunc(all, func(a, b placed) int { return cmp.Compare(a.address, b.address) })
	groups := divide(all, fits)
	for _, group := range groups {
		slices.SortFunc(group, byPlace)
	}
	slices.SortFunc(groups, func(a, b []*piece) int { return byPlace(a[0], b[0]) })
	return groups
}

func byPlace(a, b *piece) int { return cmp.Or(cmp.Compare(a.path, b.path), a.index-b.index) }

// addressOf returns the digests of a piece's folders, name and index, so that of a folder is a prefix of its files'.
func addressOf(p *piece) string {
	const digitsPerName = 8
	var bits strings.Builder
	for _, name := range append(strings.Split(p.path, "/"), "/"+strconv.Itoa(p.index)+string(p.change.Kind)) {
		number, _ := strconv.ParseUint("1"+text.DigestOf(name)[:digitsPerName], 16, 64) // A digest is hexadecimal.
		bits.WriteString(strconv.FormatUint(number, 2)[1:])
	}
	return bits.String()
}

// lineOf returns the addresses of a piece's ancestors, from the top, and then its own.
// Of pieces that use each other in a circle, the first is the top.
func lineOf(pieces []*piece, parents []int, i int) string {
	const maxAncestors = 32
	line := []int{i}
	for next := parents[i]; next >= 0 && len(line) < maxAncestors; next = parents[next] {
		if at := slices.Index(line, next); at >= 0 {
			line = line[:slices.Index(line, slices.Min(line[at:]))+1]
			break
		}
		line = append(line, next)
	}
	var bits strings.Builder
	for _, ancestor := range slices.Backward(line) {
		bits.WriteString(addressOf(pieces[ancestor]))
	}
	return bits.String()
}

// divide cuts sorted pieces at the first bit in which their addresses differ, until each side fits.
func divide(all []placed, fits func([]placed) bool) [][]*piece {
	if len(all) == 1 || fits(all) {
		return [][]*piece{lists.Map(all, func(p placed) *piece { return p.piece })}
	}
	first, last, bit := all[0].address, all[len(all)-1].address, 0
	for bit < min(len(first), len(last))-1 && first[bit] == last[bit] {
		bit++
	}
	at := max(1, slices.IndexFunc(all, func(p placed) bool { return p.address[bit] != first[bit] }))
	return append(divide(all[:at], fits), divide(all[at:], fits)...)
}

// parentsOf returns, for each piece, the index of the one that declares the most of the names in its
// changed lines, or -1. Only changed declarations count, and no name that several pieces declare.
func parentsOf(pieces []*piece) []int {
	type declarer struct {
		index int
		outline.Declaration
	}
	declarers := map[string][]declarer{}
	for i, p := range pieces {
		for _, d := range p.changedDeclarations() {
			if known := declarers[d.Name]; len(known) == 0 || known[len(known)-1].index != i {
				declarers[d.Name] = append(known, declarer{i, d})
			}
		}
	}
	parents := make([]int, len(pieces))
	for i, p := range pieces {
		shared, best := map[int]int{}, -1
		for _, name := range p.usedNames() {
			known := declarers[name.Name]
			if len(known) != 1 || pieces[known[0].index].edit == p.edit || !refersTo(p.source, name, pieces[known[0].index].source, known[0].Declaration) {
				continue
			}
			other := known[0].index
			if shared[other]++; shared[other] > shared[best] || shared[other] == shared[best] && other < best {
				best = other
			}
		}
		parents[i] = best
	}
	return parents
}
