package gc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxRescueBytes is the most that a shelf takes.
const maxRescueBytes = 256 << 20

// The heads that a rescue makes itself, on top of the tree's head commit.
const filesHead, stagedHead = "files", "staged"

// rescuer saves one share. It writes only in its bench, never in the tree or the holder.
type rescuer struct {
	*share
	git   plumbing
	bench string
	entry Rescue
}

// rescue stores a share as a verified bundle and enters it in the ledger. The same content
// gets the same id, so a repeat after a kill replaces its own entry.
func (c *collector) rescue(ctx context.Context, dir string, record *scratch.Record, s *share) (err error) {
	r := &rescuer{share: s, git: c.git, bench: dir + benchSuffix, entry: Rescue{
		SchemaVersion: 1, RescuedAt: state.Now(), Tree: scratch.Path(dir), Submodule: scratch.Path(s.submodule),
		RunID: record.RunID, Purpose: record.Purpose, Repository: scratch.Path(s.holder), Holds: s.describe(),
	}}
	if err := os.RemoveAll(r.bench); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.bench)) }()
	if err := r.build(ctx, record); err != nil {
		return err
	}
	if err := r.verify(ctx); err != nil {
		return fmt.Errorf("the bundle does not restore: %w", err)
	}
	for _, suffix := range []string{bundleSuffix, patchSuffix} {
		if err := r.shelve(ctx, c.Store.Shelf(rescues), suffix); err != nil {
			return err
		}
	}
	return c.enter(ctx, r.entry)
}

func (r *rescuer) output(suffix string) string { return filepath.Join(r.bench, "rescue"+suffix) }

func (r *rescuer) build(ctx context.Context, record *scratch.Record) error {
	g, err := r.layOut("build", r.gitDir, r.holder)
	if err != nil {
		return err
	}
	r.entry.Heads = slices.Clone(r.heads)
	if r.uniqueFiles > 0 {
		err = r.commit(ctx, g, record, filesHead, r.files)
	}
	if err == nil && len(r.staged) > 0 {
		err = r.commit(ctx, g, record, stagedHead, r.staged)
	}
	if err != nil {
		return err
	}
	r.entry.ID = fmt.Sprintf("%s-%.10s", record.Lease, text.DigestOf(r.submodule, fmt.Sprint(r.entry.Heads)))
	if err := r.writeRefs(g, r.entry.Heads); err != nil {
		return err
	}
	revisions := []string{"--glob=" + r.entry.refs() + "*", "--not", "--glob=refs/held/*"}
	if _, err := g.run(ctx, nil, append([]string{"bundle", "create", "--quiet", r.output(bundleSuffix)}, revisions...)...); err != nil {
		return err
	}
	// The patch can be read, and still applies after the commits that the bundle needs were rebased away.
	_, err = g.run(ctx, nil, append([]string{
		"log", "--reverse", "--topo-order", "--format=email", "--binary", "--no-renames", "--diff-merges=first-parent",
		"--output=" + r.output(patchSuffix),
	}, revisions...)...)
	return err
}

// layOut makes a repository with no settings that reads the objects of the lenders.
func (r *rescuer) layOut(name string, lenders ...string) (plumbing, error) {
	dir := filepath.Join(r.bench, name)
	files := map[string]string{"HEAD": "ref: refs/heads/none\n", "config": "[core]\n\trepositoryformatversion = 0\n"}
	if r.sha256 {
		files["config"] = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	for _, lender := range lenders {
		if lender == "" {
			continue
		}
		files["objects/info/alternates"] += cQuote(objectsOf(lender)) + "\n"
		if shallow, err := os.ReadFile(filepath.Join(scratch.CommonDir(lender), "shallow")); err == nil {
			files["shallow"] += string(shallow)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return plumbing{}, err
		}
	}
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "objects", "info"), 0o700), os.Mkdir(filepath.Join(dir, "refs"), 0o700))
	for file, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
	}
	return r.git.at(dir), err
}

// writeRefs gives a repository of the bench these heads, and all that the holder has.
func (r *rescuer) writeRefs(g plumbing, heads []Head) error {
	var refs strings.Builder
	for i, id := range r.held {
		fmt.Fprintf(&refs, "%s refs/held/%d\n", id, i)
	}
	for _, head := range heads {
		fmt.Fprintf(&refs, "%s %s%s\n", head.ID, r.entry.refs(), head.Name)
	}
	return os.WriteFile(filepath.Join(g.dir, "packed-refs"), []byte(refs.String()), 0o600)
}

// commit records changes byte for byte. Its date is the tree's, so that its id can be repeated.
func (r *rescuer) commit(ctx context.Context, g plumbing, record *scratch.Record, name scratch.Path, changes []change) error {
	created, _ := record.CreatedAt.Time()
	message := fmt.Sprintf("Rescue uncommitted work (%s)\n", name)
	var stream bytes.Buffer
	fmt.Fprintf(&stream, "commit refs/made/%s\nmark :1\ncommitter clawrun <gc@clawrun.invalid> %d +0000\ndata %d\n%s",
		name, max(0, created.Unix()), len(message), message)
	if r.head != "" {
		fmt.Fprintf(&stream, "from %s\n", r.head)
	}
	for _, c := range changes {
		switch {
		case c.id == "":
			fmt.Fprintf(&stream, "D %s\n", cQuote(c.path))
		case name == stagedHead:
			fmt.Fprintf(&stream, "M %s %s %s\n", c.mode, c.id, cQuote(c.path))
		default:
			content, err := contentOf(filepath.Join(r.workDir, c.path), c.mode)
			if err != nil {
				return err
			}
			fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", c.mode, cQuote(c.path), len(content), content)
		}
	}
	stream.WriteString("\nget-mark :1\n")
	id, err := g.run(ctx, &stream, "fast-import", "--quiet")
	r.entry.Heads = append(r.entry.Heads, Head{Name: name, ID: strings.TrimSpace(id)})
	return err
}

// verify restores the bundle into a repository that cannot see the tree's objects, and
// compares what arrives with what the inspection saw.
func (r *rescuer) verify(ctx context.Context) error {
	g, err := r.layOut("restore", r.holder)
	if err == nil {
		err = r.writeRefs(g, nil)
	}
	if err != nil {
		return err
	}
	restored, err := g.lines(ctx, nil, "bundle", "unbundle", r.output(bundleSuffix))
	if err != nil {
		return err
	}
	for _, head := range r.entry.Heads {
		if !slices.Contains(restored, head.ID+" "+r.entry.refs()+string(head.Name)) {
			return fmt.Errorf("it lacks %q", head.Name)
		}
		if changes := map[scratch.Path][]change{filesHead: r.files, stagedHead: r.staged}[head.Name]; changes != nil {
			if err := verifyFiles(ctx, g, head.ID, changes); err != nil {
				return err
			}
		}
	}
	// This fails if any object below the heads is missing.
	_, err = reachBeyond(ctx, g, r.entry.Heads, r.held)
	return err
}

func verifyFiles(ctx context.Context, g plumbing, commit string, changes []change) error {
	files, err := listTree(ctx, g, commit)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if files[c.path] != c.blob {
			return fmt.Errorf("%q comes back different", c.path)
		}
	}
	return nil
}

func (r *rescuer) shelve(ctx context.Context, shelf state.Shelf, suffix string) error {
	if info, err := os.Stat(r.output(suffix)); err == nil && info.Size() > maxRescueBytes {
		return fmt.Errorf("it takes over %d MiB; take what you need and delete the folder", maxRescueBytes>>20)
	}
	data, err := os.ReadFile(r.output(suffix))
	if err != nil {
		return err
	}
	r.entry.Bytes += int64(len(data))
	return putChecked(ctx, shelf, r.entry.ID+suffix, data)
}
