package mapper

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	maxTitleBytes          = 160
	proseFolders  wordList = "doc docs changelog changes news man"
)

type kindInfo struct {
	kind state.FeatureKind
	// risk is the kind's weight in a feature's risk.
	risk int
	noun string
	// names are the folders and files that suggest the kind.
	names wordList
}

// kindTable is tried in order.
var kindTable = []kindInfo{
	{state.KindRoute, 20, "routes", "routes controllers handlers endpoints"},
	{state.KindAgentTool, 16, "agent tools", ""},
	{state.KindJob, 12, "jobs", "jobs workers cron"},
	{state.KindCLICommand, 10, "command", ""},
	{state.KindService, 12, "service", "server services service daemon"},
	{state.KindUIFlow, 4, "interface", "components pages views screens"},
	{state.KindRelease, 14, "Automation", ".github .circleci .ci .buildkite .gitlab-ci.yml .goreleaser.yml .goreleaser.yaml Jenkinsfile"},
	{state.KindInfra, 14, "Deployment", "deploy docker k8s kubernetes helm charts terraform ansible infra Dockerfile compose.yaml docker-compose.yml"},
	{state.KindLibrary, 6, "code", ""},
	{state.KindConfig, 8, "Configuration", ""},
	{state.KindTestSuite, 4, "Tests", ""},
	{state.KindUnknown, 0, "Documents", ""},
}

func kindRow(kind state.FeatureKind) kindInfo {
	return kindTable[slices.IndexFunc(kindTable, func(row kindInfo) bool { return row.kind == kind || row.kind == state.KindUnknown })]
}

// profile is what a group mostly is. It depends on the group's own files only.
type profile struct {
	*group
	// leading are the files that give the group its character: its code, or else its tests, or else all.
	leading  []*source
	language *language
	kind     state.FeatureKind
	// forPrompt passes over the entries that are for records only.
	forPrompt bool
}

func profileOf(g *group, forPrompt bool) profile {
	p := profile{group: g, forPrompt: forPrompt}
	for _, leads := range []func(*source) bool{
		func(s *source) bool { return s.isProduct() && !s.isToolConfig() && !isManual(g) },
		func(s *source) bool { return s.language.class == classCode && s.isTest },
		func(s *source) bool { return s.language.class != classCode },
		func(*source) bool { return true },
	} {
		if len(p.leading) == 0 {
			p.leading = slices.DeleteFunc(slices.Clone(g.sources), func(s *source) bool { return !leads(s) })
		}
	}
	counts := map[*language]int{}
	for _, s := range p.leading {
		if counts[s.language]++; counts[s.language] > counts[p.language] {
			p.language = s.language
		}
	}
	p.kind = p.findKind()
	return p
}

// isManual reports whether g is documents, whatever scripts lie among them.
func isManual(g *group) bool {
	return proseFolders.has(baseOf(g.folder)) && g.sources[0].isTooling() &&
		slices.ContainsFunc(g.sources, func(s *source) bool { return s.language.class == classProse })
}

func (p profile) findKind() state.FeatureKind {
	isCode := p.language.class == classCode
	switch {
	case p.leading[0].isTest:
		return state.KindTestSuite
	case p.language.name == "Terraform":
		return state.KindInfra
	case isCode:
	case proseFolders.has(baseOf(p.folder)):
		return state.KindUnknown
	case p.isProjectRoot() && slices.ContainsFunc(p.sources, func(s *source) bool { return s.language.class == classConfig }):
		return state.KindConfig
	}
	for _, row := range kindTable {
		// The rows from release on are for what supports the code, and the others for code.
		isSupport := row.kind == state.KindRelease || row.kind == state.KindInfra
		if p.hasEntry(row.kind) || isCode != isSupport && p.isNamed(row.names, isSupport) {
			return row.kind
		}
	}
	switch {
	case isCode:
		return state.KindLibrary
	case p.language.class == classProse:
		return state.KindUnknown
	default:
		return state.KindConfig
	}
}

func (p profile) isProjectRoot() bool { return p.folder == p.sources[0].project }

func (p profile) hasEntry(kind state.FeatureKind) bool {
	return slices.ContainsFunc(p.leading, func(s *source) bool {
		// One main among many files is often a self-test, and does not make them a command.
		mainCounts := len(p.leading) == 1 || s.language.ecosystem == ecoGo || mainNames.has(stemOf(s.Path))
		return slices.ContainsFunc(s.entries, func(e entry) bool {
			return e.kind == kind && (!p.forPrompt || !e.recordOnly) && (mainCounts || !e.isMain)
		})
	})
}

func (p profile) isNamed(names wordList, orFiles bool) bool {
	if !orFiles {
		return names.has(strings.ToLower(baseOf(p.folder)))
	}
	return slices.ContainsFunc(p.leading, func(s *source) bool {
		return names.has(baseOf(s.Path)) || folderNamed(names, ".", s.Path) != ""
	})
}

func (p profile) title() string {
	title := p.noun()
	if p.folder == "." {
		title += " at the root"
	} else {
		title += " " + shortFolder(p.folder)
	}
	if p.partial {
		title += " (" + p.span() + ")"
	}
	return text.Clip(text.OneLine(strings.ToValidUTF8(title, "?")), maxTitleBytes)
}

func (p profile) noun() string {
	switch {
	case p.language.class != classCode && p.kind == state.KindTestSuite:
		return "Test data"
	case p.language.class != classCode && p.isProjectRoot() && p.kind == state.KindConfig:
		return "Project files"
	case p.language.class != classCode:
		return kindRow(p.kind).noun
	case p.kind == state.KindTestSuite:
		return p.language.name + " tests"
	case p.kind == state.KindLibrary || p.kind == state.KindInfra || p.language.unit == "scripts":
		return p.language.name + " " + cmp.Or(p.language.unit, "code")
	default:
		return p.language.name + " " + kindRow(p.kind).noun
	}
}

// shortFolder leaves out the middle of a long path, such as Java's.
func shortFolder(folder string) string {
	const maxParts, keptParts = 5, 2
	parts := strings.Split(folder, "/")
	if len(parts) <= maxParts {
		return folder
	}
	return strings.Join(slices.Concat(parts[:keptParts], []string{"…"}, parts[len(parts)-keptParts:]), "/")
}

// span names the part of its folder that the group has.
func (p profile) span() string {
	const maxListed = 3
	var names []string
	for _, s := range p.leading {
		name := below(p.folder, s.Path)
		if s.language.class == classCode {
			name = withoutExt(name)
		}
		names = append(names, name)
	}
	key := func(name string) string { return strings.Join(nameWords(name), " ") }
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(key(a), key(b)), cmp.Compare(a, b)) })
	names = slices.Compact(names)
	if len(names) <= maxListed {
		return strings.Join(names, ", ")
	}
	return names[0] + " to " + names[len(names)-1]
}

func (p profile) summary() string {
	var code, tests, other, deleted int
	for _, s := range p.sources {
		switch {
		case s.deleted:
			deleted++
		case s.isTest:
			tests++
		case s.language.class == classCode:
			code++
		default:
			other++
		}
	}
	var counts []string
	for i, count := range []int{code, tests, other, deleted} {
		noun := [...]string{"source file", "test file", "supporting file", "deleted file"}[i]
		if count > 1 {
			noun += "s"
		}
		if count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, noun))
		}
	}
	place := "in " + text.OneLine(strings.ToValidUTF8(p.folder, "?"))
	if p.folder == "." {
		place = "at the root"
	}
	return strings.Join(counts, ", ") + " " + place + "."
}

func (p profile) tags() []string {
	var tags []string
	for _, s := range p.sources {
		if s.language.class == classCode {
			tags = append(tags, strings.ToLower(s.language.name))
		}
	}
	if project := p.sources[0].project; project != "." {
		tags = append(tags, "project-root:"+project)
	}
	return sortedSet(tags)
}
