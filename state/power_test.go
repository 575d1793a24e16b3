package state

import (
	"maps"
	"path"
	"slices"
)

// platter follows a store's writes, and knows what a power cut could leave of them.
// It assumes the least that POSIX gives: a file's data is safe once the file is synced,
// and a name once its folder is. The real disk is not synced at all.
type platter struct {
	// named and safe map each path to its node, as it is now and as it was at its folder's last sync.
	named, safe map[string]*node
	open        map[*hookedFile]*node
}

type node struct {
	folder       bool
	data, synced string
}

func newPlatter() *platter {
	return &platter{named: map[string]*node{".": {folder: true}}, safe: map[string]*node{}, open: map[*hookedFile]*node{}}
}

// perform is a hook. The caller keeps calls from overlapping.
func (p *platter) perform(op *operation, do func() error) error {
	if err := skipSyncs(op, do); err != nil {
		return err
	}
	switch op.verb {
	case "mkdir":
		p.named[op.name] = &node{folder: true}
	case "create", "open":
		if p.named[op.name] == nil {
			p.named[op.name] = &node{}
		}
		p.open[op.file] = p.named[op.name]
	case "write":
		p.open[op.file].data += string(op.data)
	case "link":
		p.named[op.to] = p.named[op.name]
	case "rename":
		p.named[op.to] = p.named[op.name]
		delete(p.named, op.name)
	case "remove":
		delete(p.named, op.name)
	case "sync":
		if n := p.open[op.file]; n.folder {
			p.safe = p.withNamesOf(op.name)
		} else {
			n.synced = n.data
		}
	}
	return nil
}

// withNamesOf is the safe names, plus what has happened in one folder since its last sync.
func (p *platter) withNamesOf(folder string) map[string]*node {
	names := maps.Clone(p.safe)
	maps.DeleteFunc(names, func(name string, _ *node) bool { return path.Dir(name) == folder })
	for name, n := range p.named {
		if path.Dir(name) == folder {
			names[name] = n
		}
	}
	return names
}

// image is the files of a directory, by path.
type image map[string]string

// afterPowerCut returns what may be found when all unsynced data is lost, and with it
// all unsynced names, none of them, or all but those of one folder.
func (p *platter) afterPowerCut() []image {
	outcomes := []map[string]*node{p.safe, p.named}
	for _, name := range slices.Sorted(maps.Keys(p.named)) {
		if p.named[name].folder {
			outcomes = append(outcomes, p.withNamesOf(name))
		}
	}
	var images []image
	for _, names := range outcomes {
		found := image{}
		for name, n := range names {
			if folder := path.Dir(name); !n.folder && folder != guardFolder && (folder == "." || names[folder] != nil) {
				found[name] = n.synced
			}
		}
		images = append(images, found)
	}
	return images
}
