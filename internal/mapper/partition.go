package mapper

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// The partition only ever refines. Every cut lies at a fixed place in the space of
// names, and is made when a load passes a limit. Adding a file raises loads and
// lowers none, so it can split the feature that it joins and touch no other.

const (
	// bundleFolders are one feature with all that is below them, until they outgrow it.
	bundleFolders = fixtureFolders + " docs doc examples benchmarks benches .github .devcontainer"
	// dataFolders bundle in the same way, except for the code in them.
	dataFolders wordList = "changelog changes news locale locales i18n translations assets static public resources res " +
		"templates config configs charts deploy k8s man licenses test tests spec"

	// lightShare is how many files of prose or data weigh as much as one of code.
	lightShare = 5
	// alphabet is the order of characters in which ranges are cut.
	alphabet     = " 0123456789abcdefghijklmnopqrstuvwxyz"
	maxSlugBytes = 40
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

// folderOf goes by the path alone, so that no other file can change the answer.
func folderOf(s *source) string {
	isCode := s.language.class == classCode
	for dir, name := range downward(s.project, s.Path) {
		if name == "java" || name == "kotlin" {
			break // What follows is the name of a package.
		}
		if bundleFolders.has(name) || !isCode && (dataFolders.has(name) || name[0] == '.') {
			return dir
		}
	}
	return dirOf(s.Path)
}

// cutter splits one folder.
type cutter struct {
	folder string
	limit  load
	groups []*group
}

func (c *cutter) cutFolder(sources []*source) {
	byClass := map[class][]*source{}
	for _, s := range sources {
		byClass[s.language.class] = append(byClass[s.language.class], s)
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
	if s.language.class == classCode && folderNamed(fixtureFolders, ".", s.Path) == "" {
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
			// Its range still counts it, or its leaving could join two ranges.
			f.units, f.load = nil, load{min(f.load.shares, half.shares), min(f.load.bytes, half.bytes)}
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
		middle := (low + high + 1) / 2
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

// spell writes a lower-case word in the alphabet.
func spell(word string) string {
	if word == "" || strings.Trim(word, alphabet[1:]) == "" {
		return word
	}
	return hex.EncodeToString([]byte(word))
}

func featureID(folder, key string) string {
	name := baseOf(folder)
	if folder == "." {
		name = "root"
	} else if parent := dirOf(folder); parent != "." {
		name = baseOf(parent) + "-" + name
	}
	isSeparator := func(r rune) bool { return r == ' ' || !strings.ContainsRune(alphabet, r) }
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(name+"-"+key), isSeparator), "-")
	slug = strings.TrimRight(slug[:min(len(slug), maxSlugBytes)], "-")
	return "feat_" + cmp.Or(slug, "files") + "_" + text.DigestOf(folder, key)[:10]
}
