package answer

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/state"
)

// LintedTree is the checkout that a linter read.
type LintedTree struct {
	// Root is an absolute path.
	Root string
	// Files are the paths under review. The linter may have run in any of their folders.
	Files []string
	// Exists reports whether there is a file or folder at a path from the root, even an ignored one.
	Exists func(path string) bool
	// Command is the linter's command line, which may name the folder that it ran in.
	Command string
}

type sarifArtifact struct {
	URI   string `json:"uri"`
	Base  string `json:"uriBaseId"`
	Index *int   `json:"index"`
}

type sarifLocation struct {
	Physical struct {
		Artifact sarifArtifact `json:"artifactLocation"`
		Region   struct {
			Start state.Line `json:"startLine"`
			End   state.Line `json:"endLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// sarifPlace is a location of a result. Its path starts at the root if inTree is set.
type sarifPlace struct {
	state.Evidence
	inTree bool
}

const pathRemedy = "have the linter print absolute paths, or paths from the root"

// places returns the places of each result. It fails rather than put a result on the wrong file.
func (r sarifRun) places(tree LintedTree) ([][]sarifPlace, error) {
	places := make([][]sarifPlace, len(r.Results))
	relative := map[string]bool{}
	for i, result := range r.Results {
		places[i] = r.placesAsWritten(result)
		for _, place := range places[i] {
			if !path.IsAbs(place.Path) {
				relative[place.Path] = true
			}
		}
	}
	folder, err := tree.folderOf(slices.Sorted(maps.Keys(relative)))
	if err != nil {
		return nil, err
	}
	var missing string
	var found bool
	for _, ofResult := range places {
		for i := range ofResult {
			place := &ofResult[i]
			if inner, exists := tree.find(folder, place.Path); exists {
				place.Path, place.inTree, found = inner, true, true
			} else {
				missing = place.Path
			}
		}
	}
	// The linter sees the checkout under another path, as in a container.
	if missing != "" && !found {
		return nil, fmt.Errorf("every result is outside the checkout, such as %.100q; have the linter print paths relative to it", missing)
	}
	return places, nil
}

// placesAsWritten makes each path absolute if the log says where it starts.
func (r sarifRun) placesAsWritten(result sarifResult) []sarifPlace {
	var places []sarifPlace
	add := func(artifact sarifArtifact, start, end state.Line) {
		file := r.path(artifact)
		if file == "" {
			return
		}
		if !path.IsAbs(file) {
			file = path.Join(r.path(r.invocation(result).WorkingDirectory), file)
		}
		places = append(places, sarifPlace{Evidence: state.Evidence{Path: file, StartLine: start, EndLine: max(start, end)}})
	}
	for _, location := range result.Locations {
		add(location.Physical.Artifact, location.Physical.Region.Start, location.Physical.Region.End)
	}
	if len(places) == 0 {
		add(result.Target, 0, 0)
	}
	return places
}

// path follows an artifact's index (§3.4.5) and its chain of bases (§3.14.14). The result
// is relative if the chain ends before an absolute URI, and "" if there is no location.
func (r sarifRun) path(artifact sarifArtifact) string {
	if listed, found := element(r.Artifacts, artifact.Index); found && (artifact.URI == "" || artifact.Base == "" && artifact.URI == listed.Location.URI) {
		artifact = listed.Location
	}
	file := pathOfURI(artifact.URI)
	for seen := map[string]bool{"": true}; !path.IsAbs(file) && !seen[artifact.Base]; {
		seen[artifact.Base] = true
		artifact = r.Bases[artifact.Base]
		file = path.Join(pathOfURI(artifact.URI), file)
	}
	return file
}

// pathOfURI accepts a URI that is not escaped, as many linters write it.
func pathOfURI(uri string) string {
	if rest, isFile := strings.CutPrefix(uri, "file:"); isFile {
		uri = strings.TrimPrefix(strings.TrimPrefix(rest, "//localhost"), "//")
	}
	if unescaped, err := url.PathUnescape(uri); err == nil {
		return unescaped
	}
	return uri
}

// find returns the path from the root of a file that a linter in folder named.
func (t LintedTree) find(folder, file string) (inner string, exists bool) {
	if !path.IsAbs(file) {
		file = path.Join(t.Root, folder, file)
	}
	inner, err := filepath.Rel(t.Root, file)
	return inner, err == nil && filepath.IsLocal(inner) && t.Exists(inner)
}

// folderOf finds the folder that relative paths start from: the one from which they all exist.
// The root and the folders that the command names are tried before the others.
func (t LintedTree) folderOf(files []string) (string, error) {
	if len(files) == 0 {
		return ".", nil
	}
	folders := t.folders()
	words := strings.FieldsFunc(t.Command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()='\"", r) })
	likely := slices.DeleteFunc(slices.Clone(folders), func(folder string) bool {
		return folder != "." && !slices.ContainsFunc(words, func(word string) bool { return path.Clean(word) == folder })
	})
	for _, candidates := range [][]string{likely, folders} {
		fitting := slices.DeleteFunc(candidates, func(folder string) bool {
			return slices.ContainsFunc(files, func(file string) bool {
				_, exists := t.find(folder, file)
				return !exists
			})
		})
		if len(fitting) > 1 {
			return "", fmt.Errorf("the path %.100q may start in %.100q or in %.100q; %s", files[0], fitting[0], fitting[1], pathRemedy)
		}
		if len(fitting) == 1 {
			return fitting[0], nil
		}
	}
	return ".", nil
}

// folders lists the root and every folder with a file below it.
func (t LintedTree) folders() []string {
	seen := map[string]bool{".": true}
	for _, file := range t.Files {
		for dir := path.Dir(file); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}
