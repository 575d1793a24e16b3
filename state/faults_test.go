package state

import (
	"io/fs"
	"os"
)

// operation is one call on the file system or on an open file.
type operation struct {
	verb     string
	name, to string
	// file is the open file, for a call on one.
	file *hookedFile
	// data is what a write writes.
	data []byte
	// refused is set once a lock has been found taken.
	refused bool
}

func (o *operation) changesDisk() bool {
	switch o.verb {
	case "create", "mkdir", "write", "sync", "rename", "link", "remove", "truncate":
		return true
	default:
		return false
	}
}

// hook stands around every operation. It performs the operation by calling do, or does not.
type hook func(op *operation, do func() error) error

func withHook(store *Store, h hook) *Store {
	return wrapFiles(store, func(inner fileSystem) fileSystem { return hookedFS{inner, h} })
}

// skipSyncs is for tests that make many writes and cut no power.
func skipSyncs(op *operation, do func() error) error {
	if op.verb == "sync" {
		return nil
	}
	return do()
}

type hookedFS struct {
	fileSystem
	hook hook
}

func hooked[T any](h hook, op *operation, do func() (T, error)) (result T, err error) {
	err = h(op, func() (err error) {
		result, err = do()
		return err
	})
	return result, err
}

func (h hookedFS) open(name string, flag int, perm fs.FileMode) (file, error) {
	f := &hookedFile{name: name, hook: h.hook}
	op := &operation{verb: "open", name: name, file: f}
	if flag&os.O_CREATE != 0 {
		op.verb = "create"
	}
	var err error
	if f.file, err = hooked(h.hook, op, func() (file, error) { return h.fileSystem.open(name, flag, perm) }); err == nil {
		return f, nil
	}
	if f.file != nil {
		_ = f.Close()
	}
	return nil, err
}

func (h hookedFS) Lstat(name string) (fs.FileInfo, error) {
	return hooked(h.hook, &operation{verb: "stat", name: name}, func() (fs.FileInfo, error) { return h.fileSystem.Lstat(name) })
}

func (h hookedFS) Stat(name string) (fs.FileInfo, error) {
	return hooked(h.hook, &operation{verb: "stat", name: name}, func() (fs.FileInfo, error) { return h.fileSystem.Stat(name) })
}

func (h hookedFS) Mkdir(name string, perm fs.FileMode) error {
	return h.hook(&operation{verb: "mkdir", name: name}, func() error { return h.fileSystem.Mkdir(name, perm) })
}

func (h hookedFS) Rename(from, to string) error {
	return h.hook(&operation{verb: "rename", name: from, to: to}, func() error { return h.fileSystem.Rename(from, to) })
}

func (h hookedFS) Link(from, to string) error {
	return h.hook(&operation{verb: "link", name: from, to: to}, func() error { return h.fileSystem.Link(from, to) })
}

func (h hookedFS) Remove(name string) error {
	return h.hook(&operation{verb: "remove", name: name}, func() error { return h.fileSystem.Remove(name) })
}

// hookedFile lets Close and unlock through, since the kernel does both for a killed process.
type hookedFile struct {
	file
	name string
	hook hook
}

func (f *hookedFile) op(verb string) *operation { return &operation{verb: verb, name: f.name, file: f} }

func (f *hookedFile) Read(p []byte) (int, error) {
	return hooked(f.hook, f.op("read"), func() (int, error) { return f.file.Read(p) })
}

func (f *hookedFile) Write(p []byte) (int, error) {
	op := f.op("write")
	op.data = p
	return hooked(f.hook, op, func() (int, error) { return f.file.Write(op.data) })
}

func (f *hookedFile) Stat() (fs.FileInfo, error) { return hooked(f.hook, f.op("stat"), f.file.Stat) }
func (f *hookedFile) Sync() error                { return f.hook(f.op("sync"), f.file.Sync) }
func (f *hookedFile) touch() error               { return f.hook(f.op("touch"), f.file.touch) }
func (f *hookedFile) backdate() error            { return f.hook(f.op("backdate"), f.file.backdate) }

func (f *hookedFile) Truncate(size int64) error {
	return f.hook(f.op("truncate"), func() error { return f.file.Truncate(size) })
}

func (f *hookedFile) Readdirnames(n int) ([]string, error) {
	return hooked(f.hook, f.op("list"), func() ([]string, error) { return f.file.Readdirnames(n) })
}

func (f *hookedFile) tryLock(mode int) (bool, error) {
	op := f.op("lock")
	return hooked(f.hook, op, func() (bool, error) {
		locked, err := f.file.tryLock(mode)
		op.refused = !locked && err == nil
		return locked, err
	})
}
