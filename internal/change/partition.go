package change

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/text"
)

// cluster is pieces that stay together.
type cluster struct {
	pieces []*piece
	weight int
	// address places the cluster in a tree of folders whose order is that of their digests.
	address string
}

// partition returns groups of pieces that each fit capacity. Pieces that share names are joined
// first. The clusters are then divided by their addresses, not packed in turn, so one that grows
// or appears divides its own group and moves nothing in the others.
func partition(pieces []*piece, capacity int) [][]*piece {
	if len(pieces) == 0 {
		return nil
	}
	clusters, total := make([]*cluster, len(pieces)), 0
	for i, p := range pieces {
		clusters[i] = &cluster{pieces: []*piece{p}, weight: p.weight(), address: addressOf(p)}
		total += clusters[i].weight
	}
	if total <= capacity {
		return [][]*piece{pieces}
	}
	clusters = join(clusters, capacity)
	slices.SortFunc(clusters, func(a, b *cluster) int { return cmp.Compare(a.address, b.address) })
	groups := divide(clusters, capacity)
	for _, group := range groups {
		slices.SortFunc(group, byPlace)
	}
	slices.SortFunc(groups, func(a, b []*piece) int { return byPlace(a[0], b[0]) })
	return groups
}

func byPlace(a, b *piece) int { return cmp.Or(cmp.Compare(a.path, b.path), a.index-b.index) }

// addressOf returns a string of bits. That of a folder is a prefix of those of its files.
func addressOf(p *piece) string {
	const digitsPerName = 12
	var bits strings.Builder
	for _, name := range append(strings.Split(p.path, "/"), "/"+strconv.Itoa(p.index)) {
		number, _ := strconv.ParseUint("1"+text.DigestOf(name)[:digitsPerName], 16, 64) // A digest is hexadecimal.
		bits.WriteString(strconv.FormatUint(number, 2)[1:])
	}
	return bits.String()
}

// divide cuts sorted clusters at the first bit in which their addresses differ, until each side fits.
func divide(clusters []*cluster, capacity int) [][]*piece {
	var pieces []*piece
	weight := 0
	for _, c := range clusters {
		pieces, weight = append(pieces, c.pieces...), weight+c.weight
	}
	// Two pieces of one file would need one header.
	if len(clusters) == 1 || weight <= capacity && !sharesAFile(pieces) {
		return [][]*piece{pieces}
	}
	first, last, bit := clusters[0].address, clusters[len(clusters)-1].address, 0
	for bit < min(len(first), len(last))-1 && first[bit] == last[bit] {
		bit++
	}
	at := max(1, slices.IndexFunc(clusters, func(c *cluster) bool { return c.address[bit] != first[bit] }))
	return append(divide(clusters[:at], capacity), divide(clusters[at:], capacity)...)
}

func sharesAFile(pieces []*piece) bool {
	seen := map[*edit]bool{}
	for _, p := range pieces {
		if seen[p.edit] {
			return true
		}
		seen[p.edit] = true
	}
	return false
}

// join merges clusters of one piece each, those that share the most names first, while they fit.
func join(clusters []*cluster, capacity int) []*cluster {
	shared := sharedNames(clusters)
	pairs := slices.SortedFunc(maps.Keys(shared), func(a, b [2]int) int { return cmp.Or(shared[b]-shared[a], a[0]-b[0], a[1]-b[1]) })
	leader := make([]int, len(clusters))
	for i := range leader {
		leader[i] = i
	}
	find := func(i int) int {
		for leader[i] != i {
			i = leader[i]
		}
		return i
	}
	for _, pair := range pairs {
		// The cluster keeps the address of the side that declares, whoever comes to use it.
		a, b := find(pair[0]), find(pair[1])
		if into, from := clusters[a], clusters[b]; a != b && into.weight+from.weight <= capacity {
			if pieces := slices.Concat(into.pieces, from.pieces); !sharesAFile(pieces) {
				into.pieces, into.weight = pieces, into.weight+from.weight
				leader[b], clusters[b] = a, nil
			}
		}
	}
	return slices.DeleteFunc(clusters, func(c *cluster) bool { return c == nil })
}

// sharedNames counts, for each pair, the changed declarations of the first that the changed lines
// of the second use. A name that several pieces declare says nothing.
func sharedNames(clusters []*cluster) map[[2]int]int {
	type declarer struct {
		index int
		outline.Declaration
	}
	declarers := map[string][]declarer{}
	for i, c := range clusters {
		for _, d := range c.pieces[0].changedDeclarations() {
			if known := declarers[d.Name]; len(known) == 0 || known[len(known)-1].index != i {
				declarers[d.Name] = append(known, declarer{i, d.Declaration})
			}
		}
	}
	shared := map[[2]int]int{}
	for i, c := range clusters {
		for _, name := range c.pieces[0].usedNames() {
			known := declarers[name.Name]
			if len(known) == 1 && known[0].index != i && refersTo(c.pieces[0].source, name.Reference, clusters[known[0].index].pieces[0].source, known[0].Declaration) {
				shared[[2]int{known[0].index, i}]++
			}
		}
	}
	return shared
}
