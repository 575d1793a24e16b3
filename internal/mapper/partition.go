package mapper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/state"
)

// The partition only ever refines. Every cut lies at a fixed place in the space of
// names, and is made when a load passes a limit. Adding a file raises loads and
// lowers none, so it can split the feature that it joins and touch no other.

const (
	// lightShare is how many files of prose or data weigh as much as one of code.
	lightShare = 10
	// tinyTestBytes is the size under which a file among the tests weighs as data does.
	tinyTestBytes = 512
)

// group is the files of one feature.
type group struct {
	id      string
	folder  string
	sources []*source
	// partial means that the folder has other features too.
	partial bool
	kept    *state.Feature
}

type limits struct{ files, bytes int }

// load counts files in shares, of which a source file has lightShare.
type load struct{ shares, bytes int }

func (l load) plus(other load) load { return load{l.shares + other.shares, l.bytes + other.bytes} }

func (l load) exceeds(limit load) bool { return l.shares > limit.shares || l.bytes > limit.bytes }

// unit is the files that no cut separates: those with one name, such as a source
// file, its header and its test.
type unit struct {
	words   []string
	sources []*source
	load    load
}

func (u *unit) word(depth int) string {
	if depth < len(u.words) {
		return u.words[depth]
	}
	return ""
}

func partition(sources []*source, limits limits) []*group {
	folders := map[string][]*source{}
	for _, s := range sources {
		folder := folderOf(s)
		folders[folder] = append(folders[folder], s)
	}
	var groups []*group
	for folder, members := range folders {
		cutter := cutter{folder: folder, limit: load{limits.files * lightShare, limits.bytes}}
		cutter.cutFolder(members)
		for _, g := range cutter.groups {
			g.partial = len(cutter.groups) > 1
		}
		groups = append(groups, cutter.groups...)
	}
	return groups
}

// cutter splits one folder.
type cutter struct {
	folder string
	limit  load
	groups []*group
}

// cutFolder first parts code, configuration and prose at a project's root, where they have least in common.
func (c *cutter) cutFolder(sources []*source) {
	byClass := map[class][]*source{}
	for _, s := range sources {
		key := classCode
		if c.folder == s.project {
			key = s.language.class
		}
		byClass[key] = append(byClass[key], s)
	}
	units := map[class][]*unit{}
	var all []*unit
	for class, members := range byClass {
		units[class] = c.units(members)
		all = append(all, units[class]...)
	}
	if !total(all).exceeds(c.limit) {
		c.emit("", all)
		return
	}
	for class, members := range units {
		c.cutFamily(string(class), members, 0)
	}
}

func (c *cutter) units(sources []*source) []*unit {
	byName := map[string]*unit{}
	for _, s := range sources {
		words := nameWords(below(c.folder, s.Path))
		name := strings.Join(words, " ")
		if byName[name] == nil {
			byName[name] = &unit{words: words}
		}
		byName[name].add(s)
	}
	return slices.Collect(maps.Values(byName))
}

func (u *unit) add(s *source) {
	u.sources = append(u.sources, s)
	// These are here only for one diff, and must not move the cuts.
	if s.deleted || s.contested {
		return
	}
	u.load.bytes += s.Bytes
	isFixture := s.isTest && (s.Bytes < tinyTestBytes || folderNamed(fixtureFolders, ".", s.Path) != "")
	if s.language.class == classCode && !s.language.isAsset && !isFixture {
		u.load.shares = lightShare
	} else {
		u.load.shares = max(u.load.shares, 1)
	}
}

// family is the units of a folder that share their first words.
type family struct {
	// spelling is the word that sets the family apart, in the alphabet.
	spelling string
	// units are those that stay in a range with their neighbours. A large family has none.
	units []*unit
	load  load
}

// cutFamily splits units that share depth words. A family that fills half a feature
// goes off by itself, and the others are cut into alphabetical ranges.
func (c *cutter) cutFamily(key string, units []*unit, depth int) {
	if len(units) == 1 || !total(units).exceeds(c.limit) {
		c.emit(key, units)
		return
	}
	byWord := map[string][]*unit{}
	for _, u := range units {
		byWord[u.word(depth)] = append(byWord[u.word(depth)], u)
	}
	half := load{c.limit.shares / 2, c.limit.bytes / 2}
	var families []family
	for word, members := range byWord {
		f := family{spelling: spell(word), units: members, load: total(members)}
		if f.load.exceeds(half) {
			c.cutFamily(key+"/"+word, members, depth+1)
			// Its range still counts it, at a fixed load: its leaving must not join two
			// ranges, and its growing must not cut one.
			f.units, f.load = nil, half
		}
		families = append(families, f)
	}
	c.cutRange(key, families, "", 0, len(alphabet))
}

// cutRange halves the families that start with prefix and go on with a character of alphabet[low:high].
func (c *cutter) cutRange(key string, families []family, prefix string, low, high int) {
	var sum load
	var units []*unit
	for _, f := range families {
		sum, units = sum.plus(f.load), append(units, f.units...)
	}
	// A range is named by its start, so its first half keeps its id.
	start := strings.TrimRight(prefix+alphabet[low:low+1], " ")
	switch {
	case len(units) == 0:
	case !sum.exceeds(c.limit) || len(families) == 1 || high == 1:
		c.emit(strings.TrimSuffix(key+":"+start, ":"), units)
	case high-low == 1:
		c.cutRange(key, families, start, 0, len(alphabet))
	default:
		middle := middleOf(low, high)
		var first, second []family
		for _, f := range families {
			if len(f.spelling) <= len(prefix) || f.spelling[len(prefix)] < alphabet[middle] {
				first = append(first, f)
			} else {
				second = append(second, f)
			}
		}
		c.cutRange(key, first, prefix, low, middle)
		c.cutRange(key, second, prefix, middle, high)
	}
}

func (c *cutter) emit(key string, units []*unit) {
	g := &group{id: featureID(c.folder, key), folder: c.folder}
	for _, u := range units {
		g.sources = append(g.sources, u.sources...)
	}
	slices.SortFunc(g.sources, func(a, b *source) int { return cmp.Compare(a.Path, b.Path) })
	c.groups = append(c.groups, g)
}

func total(units []*unit) load {
	var sum load
	for _, u := range units {
		sum = sum.plus(u.load)
	}
	return sum
}
